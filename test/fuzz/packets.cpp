// The protocols' packets. A liar sends them to a worker that has operations of every kind under way with it.
#include <deque>

#include "fuzz/targets.h"
#include "simulation/chance.h"
#include "simulation/fabric.h"

namespace weft::fuzz {
namespace {

namespace wire = protocol::wire;

struct [[gnu::packed]] Step {
    std::uint8_t id;       // past the packets' ids, a call of the victim's
    std::uint8_t padding;  // zeros that follow the payload, in units of 64 bytes
    std::uint8_t size;
    std::uint32_t extra;
    std::uint64_t word;
};

class Victim : public Node {
public:
    explicit Victim(const Node& liar) : Node("WEFT_UNEXPECTED_BUDGET=40k", simulation::transports()) {
        const std::string address = liar.address();
        must(weft_endpoint_create(worker, address.data(), address.size(), nullptr, &endpoint_));
        must(weft_region_register(context, exposed_.data(), exposed_.size(), nullptr, &region_));
        const void* packed = nullptr;
        std::size_t length = 0;
        must(weft_region_pack_key(region_, &packed, &length));
        must(weft_key_unpack(context, packed, length, &key_));
        for (const std::uint16_t id : {0, 1, 2}) {
            const weft_handler_params_t params{sizeof params, id * 2U, this};
            must(weft_am_set_handler(worker, id, on_message, &params));
        }
    }

    ~Victim() {
        weft_worker_destroy(std::exchange(worker, nullptr));
        weft_key_destroy(key_);
        weft_region_destroy(region_);
    }

    const memory::Extent& extent() const { return reinterpret_cast<memory::Key*>(key_)->extent; }

    void call(const Step& step) {
        static constexpr weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
        const std::size_t size = step.extra % 300'000;
        char* bytes = buffers_.emplace_back(size).data();
        const bool is_vector = (step.padding & 1) != 0;
        void* buffer =
            is_vector
                ? entries_.emplace_back(Entries{{{bytes, size / 2}, {bytes + size / 2, size - size / 2}}})
                      .data()
                : static_cast<void*>(bytes);
        const std::size_t count = is_vector ? 2 : size;
        const weft_op_params_t params{sizeof params, 0,       is_vector ? &vector : nullptr,
                                      nullptr,       nullptr, nullptr};
        const weft_tag_filter_t filter{step.word, 0xff, 0, 0};
        const weft_atomic_t atomic{WEFT_ATOMIC_ADD, WEFT_UINT8, 1, 0};
        switch (step.id % 12) {
        case 0: weft_tag_recv(worker, buffer, count, &filter, nullptr, &params, &latest_); break;
        case 1: weft_tag_send(endpoint_, buffer, count, 0, 0, &params, &latest_); break;
        case 2: weft_am_send(endpoint_, 0, "", 0, buffer, count, &params, &latest_); break;
        case 3: weft_am_recv(worker, kept_, buffer, count, &params, &latest_); break;
        case 4: weft_stream_send(endpoint_, buffer, count, &params, &latest_); break;
        case 5: weft_stream_recv(endpoint_, buffer, count, nullptr, &params, &latest_); break;
        case 6: weft_put(endpoint_, buffer, count, extent().address, key_, &params, &latest_); break;
        case 7: weft_get(endpoint_, buffer, count, extent().address, key_, &params, &latest_); break;
        case 8: weft_atomic(endpoint_, &atomic, bytes, extent().address, key_, nullptr, &latest_); break;
        case 9: weft_endpoint_flush(endpoint_, nullptr, &latest_); break;
        case 10: weft_request_cancel(latest_); break;
        default: weft_worker_describe_pending(worker, nullptr, 0, nullptr);
        }
    }

private:
    using Entries = std::array<weft_iov_t, 2>;

    static Status on_message(void* user_data, const weft_am_message_t* message) {
        auto& self = *static_cast<Victim*>(user_data);
        self.seen_.assign(static_cast<const char*>(message->header), message->header_length);
        if (message->data != nullptr)
            self.seen_.assign(static_cast<const char*>(message->data), message->length);
        if ((message->flags & WEFT_AM_KEEPABLE) == 0) return WEFT_OK;
        self.kept_ = message->handle;
        return WEFT_IN_PROGRESS;
    }

    weft_endpoint_t* endpoint_ = nullptr;
    std::vector<char> exposed_ = std::vector<char>(50'000);
    weft_region_t* region_ = nullptr;
    weft_key_t* key_ = nullptr;
    std::deque<std::vector<char>> buffers_;
    std::deque<Entries> entries_;
    weft_request_t* latest_ = nullptr;
    weft_handle_t kept_ = 0;
    std::string seen_;
};

// The first byte picks the kind of lane. Both workers are in one process, so no address may be copied from.
void take_packets(Input input) {
    constexpr unsigned most_steps = 100;
    simulation::start_chance(1);
    simulation::Fabric::current = {.rails = take<std::uint8_t>(input) % 2U,
                                   .max_short = 1 * KiB,
                                   .max_buffered = 16 * KiB,
                                   .max_bulk = 32 * KiB,
                                   .weather = {.forbids_copies = true, .capacity = 200 * KiB}};
    const Node liar(nullptr, simulation::transports());
    Victim victim(liar);
    // The lanes have no locks.
    victim.inside().deputy.stop();
    transport::Lane& lane = liar.inside().station.interfaces.back()->connect(victim.inside().identity, {}, 0);
    for (unsigned steps = 0; steps < most_steps && !input.empty(); steps++) {
        const auto step = take<Step>(input);
        if (step.id >= transport::message_ids) {
            victim.call(step);
        } else {
            std::string payload(input.substr(0, step.size));
            input.remove_prefix(payload.size());
            payload.append(step.padding % 128 * 64, '\0');
            // An access counts from the victim's region, which differs between runs.
            const bool is_access = step.id >= wire::rma_put && step.id <= wire::rma_update;
            lane.send_short(step.id,
                            {step.word + (is_access ? victim.extent().address : 0),
                             step.extra + (is_access ? victim.extent().number : 0)},
                            payload.data(), payload.size());
            lane.flush();
        }
        for (int polls = 0; polls < 6; polls++) weft_worker_progress(victim.worker);
    }
}

Samples sample_packets() {
    const auto call = [](std::uint8_t choice) {
        return bytes_of(Step{static_cast<std::uint8_t>(72 + choice), 0, 0, 40'000, 0});
    };
    const auto packet = [](std::uint8_t id, const std::string& payload) {
        return bytes_of(Step{id, 0, static_cast<std::uint8_t>(payload.size()), 0, 0}) + payload;
    };
    Samples samples;
    for (const std::string lane : {"0", "1"}) {
        const std::string announce = bytes_of(wire::Announce{0, 40'000, 4096});
        samples.push_back(lane + call(0) + packet(wire::announce, announce) + packet(wire::data, "abc"));
        samples.push_back(lane + packet(wire::am_announce, announce) + call(3) + packet(wire::stripe, "abc"));
        samples.push_back(lane + call(1) + packet(wire::answer, bytes_of(wire::Answer{0, 0, 40'000})));
        samples.push_back(lane + call(1) + packet(wire::share, bytes_of(wire::Share{0, 4096, 40'000, 1})));
        samples.push_back(lane + call(7) + packet(wire::rma_result, "abc") + call(9));
        for (std::uint8_t id = 0; id <= wire::gpu_handle; id++)
            samples.push_back(lane + packet(id, bytes_of(std::array<std::uint64_t, 3>{8, 8, 8})) +
                              call(id % 12));
    }
    return samples;
}

}  // namespace

const Target packets{take_packets, sample_packets};

}  // namespace weft::fuzz

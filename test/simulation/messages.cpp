// Active messages. A header starts with its send's serial, and handlers do all that they may with the data.
#include <algorithm>
#include <map>

#include "simulation/world.h"

namespace weft::simulation {
namespace {

class Messages final : public Service {
public:
    explicit Messages(World& world) : Service(world) {
        for (Rank rank = 0; rank < world.size(); rank++) {
            const weft_handler_params_t params{
                sizeof params, one_of<std::uint64_t>({0, WEFT_HANDLER_KEEP, WEFT_HANDLER_WHOLE}), this};
            expect(weft_am_set_handler(world.worker(rank), id, on_message, &params) == WEFT_OK,
                   weft_last_error());
        }
    }

    void act(Rank rank) override { one_in(3) ? take_kept(rank) : send(rank, world_.any_rank()); }

    bool drain() override {
        is_draining_ = true;
        take_kept(world_.any_rank());
        return kept_.empty() && std::ranges::all_of(sends_, [&](const auto& entry) {
                   const Operation& operation = *entry.second.operation;
                   return operation.is_done() && (entry.second.has_arrived || operation.status != WEFT_OK ||
                                                  !world_.is_sound(operation.rank, operation.peer));
               });
    }

    void verify() override {
        for (const auto& [serial, send] : sends_)
            expect(!send.operation->was_refused || !send.has_arrived, "a message arrived that was refused");
    }

private:
    static constexpr std::uint16_t id = 7;

    struct Send {
        Operation* operation;
        std::size_t header_length;
        bool has_arrived = false;
    };

    struct Kept {
        const Operation* send;
        weft_handle_t handle;
        const void* data;
    };

    static Text header_of(std::size_t serial, std::size_t length) {
        Text header = text_of(~serial, length);
        std::memcpy(header.data(), &serial, sizeof serial);
        return header;
    }

    static bool equals(const void* data, const Text& text) {
        return std::equal(text.begin(), text.end(), static_cast<const unsigned char*>(data));
    }

    void send(Rank rank, Rank peer) {
        weft_endpoint_t* endpoint = world_.endpoint(rank, peer);
        if (endpoint == nullptr) return;
        Operation& operation =
            world_.prepare("message", rank, peer, text_of(world_.calls(), world_.any_length()));
        const Text header = header_of(operation.serial, 8 + size_up_to(1016));
        sends_[operation.serial] = {&operation, header.size()};
        world_.start(operation, one_of<std::uint64_t>({0, 0, WEFT_OP_EAGER, WEFT_OP_RENDEZVOUS}),
                     WEFT_OP_DEFER, [&](const weft_op_params_t& params, weft_request_t** request) {
                         return weft_am_send(endpoint, id, header.data(), header.size(),
                                             operation.cargo.buffer, operation.cargo.count, &params, request);
                     });
    }

    static Status on_message(void* user_data, const weft_am_message_t* message) {
        const Scarcity none(0);
        return static_cast<Messages*>(user_data)->handle(*message);
    }

    Status handle(const weft_am_message_t& message) {
        std::size_t serial = 0;
        std::memcpy(&serial, message.header, sizeof serial);
        expect(sends_.contains(serial), "an active message arrived that nobody sent");
        narrate("#%zu reaches its handler", serial);
        Send& sent = sends_.at(serial);
        const Operation& operation = *sent.operation;
        expect(!std::exchange(sent.has_arrived, true), "an active message arrived twice");
        expect(serial >= std::exchange(latest_[{operation.rank, operation.peer}], serial),
               "an active message overtook another");
        expect(message.header_length == sent.header_length && message.length == operation.cargo.size() &&
                   equals(message.header, header_of(serial, sent.header_length)),
               "an active message has a wrong header");

        if (one_in(8) && !is_draining_) send(operation.peer, operation.rank);
        const Kept kept{&operation, message.handle, message.data};
        check(kept);
        if (one_in(3) && fetch(kept)) return WEFT_OK;
        if ((message.flags & WEFT_AM_KEEPABLE) == 0 || one_in(4)) return WEFT_OK;
        kept_.push_back(kept);
        return WEFT_IN_PROGRESS;
    }

    static void check(const Kept& kept) {
        expect(kept.data == nullptr || equals(kept.data, text_of(kept.send->serial, kept.send->cargo.size())),
               "an active message has wrong bytes");
    }

    // Returns whether the handle is used up.
    bool fetch(const Kept& kept) {
        const Operation& sent = *kept.send;
        Operation& operation = world_.prepare(
            "fetch", sent.peer, sent.rank, Cargo::blank(one_in(6) ? world_.any_length() : sent.cargo.size()));
        operation.on_done = [&sent](Operation& done) {
            if (done.status != WEFT_OK && done.status != WEFT_ERR_TRUNCATED) return;
            const std::size_t fitting = std::min(sent.cargo.size(), done.cargo.size());
            expect((done.status == WEFT_OK) == (fitting == sent.cargo.size()) &&
                       done.cargo.holds(text_of(sent.serial, fitting)),
                   "a fetch has wrong bytes");
        };
        world_.start(operation, 0, 0, [&](const weft_op_params_t& params, weft_request_t** request) {
            return weft_am_recv(world_.worker(sent.peer), kept.handle, operation.cargo.buffer,
                                operation.cargo.count, &params, request);
        });
        return !operation.was_refused;
    }

    // A close drops a rendezvous that nobody has begun to fetch, and its handle with it.
    void take_kept(Rank rank) {
        std::erase_if(kept_, [&](const Kept& kept) {
            const Operation& sent = *kept.send;
            if (world_.worker(sent.peer) == nullptr) return true;
            if (sent.peer != rank || one_in(2)) return false;
            check(kept);
            const bool may_be_dropped = kept.data == nullptr && world_.endpoint(rank, sent.rank) == nullptr;
            if (!one_in(4) && !may_be_dropped) return fetch(kept);
            const Scarcity some(world_.scarcity());
            return weft_am_release(world_.worker(rank), kept.handle, WEFT_OK) != WEFT_ERR_NO_MEMORY;
        });
    }

    std::map<std::size_t, Send> sends_;
    std::map<std::pair<Rank, Rank>, std::size_t> latest_;
    std::vector<Kept> kept_;
    bool is_draining_ = false;
};

}  // namespace

std::unique_ptr<Service> new_messages(World& world) { return std::make_unique<Messages>(world); }

}  // namespace weft::simulation

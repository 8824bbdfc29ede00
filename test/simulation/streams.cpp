// Streams. Each carries one endless text, and has one receive at a time.
#include <algorithm>

#include "simulation/world.h"

namespace weft::simulation {
namespace {

class Streams final : public Service {
public:
    explicit Streams(World& world) : Service(world) {
        for (Rank from = 0; from < world.size(); from++) {
            for (Rank to = 0; to < world.size(); to++) all_.push_back({from, to, below(UINT64_MAX)});
        }
    }

    void act(Rank rank) override {
        const Rank peer = world_.any_rank();
        one_in(2) ? write(all_[rank * world_.size() + peer]) : read(all_[peer * world_.size() + rank], true);
    }

    bool drain() override {
        bool is_over = true;
        for (Stream& stream : all_) {
            const bool is_sound = world_.is_sound(stream.from, stream.to) && !stream.has_failed;
            if (stream.writes == 0 && (stream.read == stream.written || !is_sound)) continue;
            is_over = false;
            // Its bytes would wait for the reader's next endpoint.
            if (world_.endpoint(stream.to, stream.from) == nullptr) world_.close(stream.from, stream.to);
            if (stream.waits_for_all) world_.cancel(*stream.reading);
            read(stream, false);
        }
        return is_over;
    }

    void stop() override {
        for (Stream& stream : all_) {
            if (stream.reading != nullptr) world_.cancel(*stream.reading);
        }
    }

private:
    struct Stream {
        Rank from;
        Rank to;
        std::uint64_t text;
        std::size_t written = 0;
        std::size_t read = 0;
        unsigned writes = 0;  // in progress
        bool has_failed = false;
        Operation* reading = nullptr;
        bool waits_for_all = false;
        std::size_t length = 0;  // that it has taken
    };

    void write(Stream& stream) {
        weft_endpoint_t* endpoint = world_.endpoint(stream.from, stream.to);
        if (endpoint == nullptr || stream.has_failed) return;
        Operation& operation = world_.prepare("write", stream.from, stream.to,
                                              text_of(stream.text, world_.any_length(), stream.written));
        stream.writes++;
        operation.on_done = [&stream](Operation& done) {
            stream.writes--;
            if (done.status != WEFT_OK && !done.was_refused) stream.has_failed = true;
        };
        world_.start(operation, 0, WEFT_OP_DEFER,
                     [&](const weft_op_params_t& params, weft_request_t** request) {
                         return weft_stream_send(endpoint, operation.cargo.buffer, operation.cargo.count,
                                                 &params, request);
                     });
        if (!operation.was_refused) stream.written += operation.cargo.size();
    }

    static Text take(Stream& stream, std::size_t length) {
        expect(length <= stream.written - stream.read, "a stream has more bytes than were sent");
        return text_of(stream.text, length, std::exchange(stream.read, stream.read + length));
    }

    void read(Stream& stream, bool may_wait_for_all) {
        weft_endpoint_t* endpoint = world_.endpoint(stream.to, stream.from);
        if (endpoint == nullptr || stream.reading != nullptr) return;
        if (one_in(4)) return read_in_place(stream, endpoint);
        Operation& operation = world_.prepare("read", stream.to, stream.from,
                                              Cargo::blank(may_wait_for_all ? world_.any_length() : 40'000));
        stream.reading = &operation;
        stream.waits_for_all = may_wait_for_all && one_in(3);
        stream.length = 0;
        operation.on_done = [&stream](Operation& done) {
            const std::size_t least =
                stream.waits_for_all ? done.cargo.size() : std::min(done.cargo.size(), 1UL);
            expect(done.status != WEFT_OK || stream.length >= least, "a stream receive completed too early");
            expect(done.cargo.holds(take(stream, stream.length)), "a stream has wrong bytes");
            stream.reading = nullptr;
            stream.waits_for_all = false;
        };
        world_.start(operation, stream.waits_for_all ? WEFT_OP_WAIT_ALL : 0, 0,
                     [&](const weft_op_params_t& params, weft_request_t** request) {
                         return weft_stream_recv(endpoint, operation.cargo.buffer, operation.cargo.count,
                                                 &stream.length, &params, request);
                     });
    }

    void read_in_place(Stream& stream, weft_endpoint_t* endpoint) {
        const void* data = nullptr;
        std::size_t length = 0;
        weft_handle_t handle = 0;
        if (const Scarcity some(world_.scarcity());
            weft_stream_recv_in_place(endpoint, &data, &length, &handle) != WEFT_OK)
            return;
        expect(std::memcmp(data, take(stream, length).data(), length) == 0,
               "a stream has wrong bytes in place");
        expect(weft_stream_release(world_.worker(stream.to), handle) == WEFT_OK, weft_last_error());
    }

    std::vector<Stream> all_;
};

}  // namespace

std::unique_ptr<Service> new_streams(World& world) { return std::make_unique<Streams>(world); }

}  // namespace weft::simulation

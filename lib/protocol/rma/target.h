// Carries out one peer's emulated accesses, and replies. Both levels use it, and so does the helper thread.
// It touches a region only within a call, so nothing is left to wait for when one is destroyed.
#pragma once

#include "base/fifo.h"
#include "memory/regions.h"
#include "protocol/rma/wire.h"

namespace weft::protocol::rma {

class Target {
public:
    explicit Target(memory::Reader& regions) : regions_(regions) {}

    // Takes any message from rma_put to rma_ask. A short reply leaves at once on `lane`, if that is given and
    // has room; all others wait for reply.
    template <wire::Id message>
    void serve(transport::Lane* lane, transport::Header header, const std::byte* payload, std::size_t size) {
        if constexpr (message == wire::rma_put || message == wire::rma_put_piece) put(header, payload, size);
        if constexpr (message == wire::rma_put_asking) {
            make_room();
            put(header, payload, size);
            acknowledge(lane, wire::no_token);
        }
        if constexpr (message == wire::rma_get) get(lane, header, payload, size);
        if constexpr (message == wire::rma_update) update(lane, header, payload, size);
        if constexpr (message == wire::rma_ask) {
            make_room();
            acknowledge(lane, header.word);
        }
    }

    // The placer of rma_put_piece. Sink::end_placing must unpin the regions.
    std::byte* place(transport::Header header, std::size_t size) {
        std::byte* bytes = regions_.pin(header.extra, memory::may_put, header.word, size);
        if (bytes == nullptr || regions_.gpu_at(bytes) == nullptr) return bytes;
        regions_.unpin();
        return nullptr;
    }

    bool has_replies() const { return !replies_.empty() || spare_; }

    // Sends what the lane takes, for one turn. Returns 0 if that was nothing.
    unsigned reply(transport::Lane& lane, const transport::Profile& profile);

    // Once the lanes are gone.
    void end();

private:
    struct Reply {
        enum class Kind : std::uint8_t { ack, refusal, failure, value, values, memory };

        Kind kind;
        memory::RegionNumber region = 0;
        std::uint64_t word = 0;  // a token, a value or an address
        std::size_t length = 0;
        std::size_t sent = 0;
        std::unique_ptr<std::byte[]> values{};
    };

    static constexpr std::size_t crowd = 2 * wire::most_results;

    void make_room() {
        // Once it is crowded, a result is followed by two acknowledgements and a refusal at most.
        wire::require(replies_.size() <= crowd + 4 * (wire::most_results + 1));
        replies_.make_room();
    }
    bool is_at(std::size_t index, Reply::Kind kind) { return replies_[index].kind == kind; }
    bool may_reply_now(const transport::Lane* lane) const { return lane != nullptr && replies_.empty(); }

    void put(transport::Header header, const std::byte* payload, std::size_t size) {
        std::byte* bytes = regions_.pin(header.extra, memory::may_put, header.word, size);
        if (bytes == nullptr) [[unlikely]]
            return refuse(header);
        if (memory::Gpu* gpu = regions_.gpu_at(bytes)) [[unlikely]]
            return put_on_gpu(*gpu, header, payload, size);
        if (bytes != payload) memory::transfer(bytes, payload, size);
        regions_.unpin();
    }

    void acknowledge(transport::Lane* lane, std::uint64_t token) {
        if (!may_reply_now(lane) || !lane->send_short(wire::rma_ack, {token, 0}, nullptr, 0))
            queue_ack(token);
    }

    void put_on_gpu(memory::Gpu& gpu, transport::Header header, const std::byte* payload, std::size_t size);
    void get(transport::Lane* lane, transport::Header header, const std::byte* payload, std::size_t size);
    void update(transport::Lane* lane, transport::Header header, const std::byte* payload, std::size_t size);
    void give_value(transport::Lane* lane, std::uint64_t value, std::size_t length);
    void queue_ack(std::uint64_t token);
    [[gnu::cold]] void refuse(transport::Header header);

    // replies.cpp
    bool send(transport::Lane& lane, const transport::Profile& profile, Reply& reply);
    std::size_t copy_piece(transport::Lane& lane, const transport::Profile& profile, Reply& reply,
                           const std::byte* bytes, memory::Gpu* gpu);
    std::size_t lend_piece(transport::Lane& lane, transport::Bytes bytes);

    memory::Reader& regions_;
    Fifo<Reply> replies_;
    std::unique_ptr<std::byte[]> spare_;  // takes what the kernel leaves of a lent piece
    transport::Ticket spare_ticket_ = 0;
};

}  // namespace weft::protocol::rma

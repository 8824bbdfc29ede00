// The messages that arrived before their receives. They stand in one list by age. Each mask in use has a
// hash table over the front of that list, which grows only as searches pass messages by, so the cost of a
// match does not grow with their number.
#pragma once

#include <array>
#include <memory>

#include "base/buffer_cache.h"
#include "protocol/tag/keyed_queues.h"
#include "protocol/wire.h"

namespace weft::protocol {

class Peer;

// Numbers instead of pointers keep a message and its slots in the tables under 128 bytes.
using MessageNumber = std::uint32_t;

struct Unexpected {
    enum class Kind : std::uint8_t {
        unused,
        eager,      // `data` holds it, or the part that has arrived
        broken,     // an eager message whose rest will never arrive
        announced,  // `address` is the sender's
        attached,   // announced, with all of it in `data`
    };
    struct Links {
        MessageNumber next;
        MessageNumber previous;
    };

    std::uint64_t tag;
    std::uint32_t source;
    MessageNumber number;
    std::size_t length;
    Peer* peer;
    union {
        RequestId send;
        std::size_t capacity;  // of an eager message's `data`, which grows with what has arrived
    };
    union {
        std::byte* data;
        std::uint64_t address;
    };
    std::array<Links, hashed_masks> by_key;
    Links by_age;
    Kind kind;
    std::uint8_t tables;  // a bit for each that holds it
    Status failure;       // why it is broken

    Key key() const { return {tag, source}; }
    bool has_data() const { return kind != Kind::unused && kind != Kind::announced; }
    std::size_t size_of_data() const { return kind == Kind::attached ? length : capacity; }
};
static_assert(sizeof(Unexpected) == 96);

class UnexpectedMessages {
public:
    UnexpectedMessages();
    UnexpectedMessages(const UnexpectedMessages&) = delete;
    UnexpectedMessages& operator=(const UnexpectedMessages&) = delete;
    ~UnexpectedMessages();

    bool empty() const { return oldest_ == 0; }

    // Of the messages that hold their payload.
    std::size_t bytes_held() const { return bytes_held_; }

    // Allocates `data` unless the message is only announced.
    Unexpected& add(Key key, Unexpected::Kind kind, std::size_t length, Peer* peer);

    // Lets an eager message of which `filled` bytes have arrived hold `size`.
    void make_room(Unexpected& message, std::size_t filled, std::size_t size);

    // The oldest that matches.
    Unexpected* find(const weft_tag_filter_t& filter);
    Unexpected* find_announcement(Key key, const Peer& peer, RequestId send);

    // A message leaves in two steps, since a matched probe keeps it for a while in between.
    void unlist(Unexpected& message);
    void free(Unexpected& message);

    // Also those that a probe has taken.
    template <class Visit>
    void for_each(Visit visit) const {
        for (const auto& slab : slabs_) {
            for (const Unexpected& message : *slab) {
                if (message.kind != Unexpected::Kind::unused) visit(message);
            }
        }
    }

private:
    static constexpr std::size_t slab_size = 256;

    struct Items {
        using Handle = MessageNumber;
        static constexpr std::size_t slots_per_queue = 2;
        Key key(Handle item) const { return store->at(item).key(); }
        Handle next(Handle item) const { return store->at(item).by_key[table].next; }
        Handle previous(Handle item) const { return store->at(item).by_key[table].previous; }
        void link(Handle first, Handle second) const {
            store->at(first).by_key[table].next = second;
            store->at(second).by_key[table].previous = first;
        }

        const UnexpectedMessages* store;
        std::size_t table;
    };
    using Table = KeyedQueues<Items>;

    Unexpected& at(MessageNumber number) const { return (*slabs_[number / slab_size])[number % slab_size]; }
    void add_slab();
    Unexpected* search(std::size_t table, const weft_tag_filter_t& filter);

    // Number 0 stands for none.
    MessageNumber oldest_ = 0;
    MessageNumber youngest_ = 0;
    MessageNumber unused_ = 0;
    std::size_t bytes_held_ = 0;
    std::array<MessageNumber, hashed_masks> youngest_indexed_{};  // a table holds it and all older ones
    std::vector<Table> tables_;
    std::vector<std::unique_ptr<std::array<Unexpected, slab_size>>> slabs_;
    BufferCache buffers_;
};

}  // namespace weft::protocol

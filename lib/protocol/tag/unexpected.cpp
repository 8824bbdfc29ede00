// Storing and searching the unexpected messages.
#include "protocol/tag/unexpected.h"

namespace weft::protocol {
namespace {

// The buffer, the entry, its slots in the tables and the allocator's header.
std::size_t cost_of(std::size_t length) {
    return BufferCache::capacity_for(length) + sizeof(Unexpected) + 32;
}

}  // namespace

UnexpectedMessages::UnexpectedMessages() {
    for (std::size_t table = 0; table < hashed_masks; table++) tables_.emplace_back(Items{this, table});
    add_slab();
}

UnexpectedMessages::~UnexpectedMessages() {
    for_each([this](const Unexpected& message) {
        if (message.has_data()) buffers_.give_back(message.data, message.size_of_data());
    });
}

void UnexpectedMessages::add_slab() {
    const MessageNumber first = slabs_.size() * slab_size;
    slabs_.push_back(std::make_unique<std::array<Unexpected, slab_size>>());
    for (MessageNumber number = first + slab_size - 1; number >= std::max(first, 1U); number--) {
        at(number).number = number;
        at(number).by_age.next = std::exchange(unused_, number);
    }
}

Unexpected& UnexpectedMessages::add(Key key, Unexpected::Kind kind, std::size_t length, Peer* peer) {
    if (unused_ == 0) add_slab();
    Unexpected& message = at(unused_);
    if (kind != Unexpected::Kind::announced) {
        message.capacity = std::min(length, wire::most_on_trust);
        message.data = buffers_.take(message.capacity);
        bytes_held_ += cost_of(message.capacity);
    }
    unused_ = message.by_age.next;
    message.tag = key.tag;
    message.source = key.source;
    message.length = length;
    message.peer = peer;
    message.kind = kind;
    message.tables = 0;
    message.by_age = {.next = 0, .previous = youngest_};
    (youngest_ != 0 ? at(youngest_).by_age.next : oldest_) = message.number;
    youngest_ = message.number;
    return message;
}

void UnexpectedMessages::make_room(Unexpected& message, std::size_t filled, std::size_t size) {
    if (size <= message.capacity) return;
    const std::size_t capacity = std::min(message.length, 2 * size);
    std::byte* data = buffers_.take(capacity);
    std::memcpy(data, message.data, filled);
    buffers_.give_back(std::exchange(message.data, data), message.capacity);
    bytes_held_ += cost_of(capacity) - cost_of(std::exchange(message.capacity, capacity));
}

Unexpected* UnexpectedMessages::find(const weft_tag_filter_t& filter) {
    if (empty()) return nullptr;
    if (matches(filter, at(oldest_).key())) return &at(oldest_);
    if (Table* table = table_for(tables_, mask_of(filter))) {
        table->mask = mask_of(filter);
        return search(table - tables_.data(), filter);
    }
    for (MessageNumber number = oldest_; number != 0; number = at(number).by_age.next) {
        if (matches(filter, at(number).key())) return &at(number);
    }
    return nullptr;
}

Unexpected* UnexpectedMessages::search(std::size_t table, const weft_tag_filter_t& filter) {
    if (const MessageNumber found = tables_[table].oldest(key_of(filter)); found != 0) return &at(found);
    MessageNumber& indexed = youngest_indexed_[table];
    for (MessageNumber number = indexed != 0 ? at(indexed).by_age.next : oldest_; number != 0;) {
        Unexpected& message = at(number);
        if (matches(filter, message.key())) return &message;
        tables_[table].reserve();
        tables_[table].push(number);
        message.tables |= 1U << table;
        indexed = std::exchange(number, message.by_age.next);
    }
    return nullptr;
}

// From the young end: programs cancel what they sent last.
Unexpected* UnexpectedMessages::find_announcement(Key key, const Peer& peer, RequestId send) {
    for (MessageNumber number = youngest_; number != 0; number = at(number).by_age.previous) {
        Unexpected& message = at(number);
        const bool awaited =
            message.kind == Unexpected::Kind::announced || message.kind == Unexpected::Kind::attached;
        if (awaited && message.peer == &peer && message.send == send && message.key() == key) return &message;
    }
    return nullptr;
}

void UnexpectedMessages::unlist(Unexpected& message) {
    const auto [next, previous] = message.by_age;
    for (unsigned tables = message.tables; tables != 0; tables &= tables - 1) {
        const int table = std::countr_zero(tables);
        tables_[table].remove(message.number);
        if (youngest_indexed_[table] == message.number) youngest_indexed_[table] = previous;
    }
    (previous != 0 ? at(previous).by_age.next : oldest_) = next;
    (next != 0 ? at(next).by_age.previous : youngest_) = previous;
}

void UnexpectedMessages::free(Unexpected& message) {
    if (message.has_data()) {
        buffers_.give_back(message.data, message.size_of_data());
        bytes_held_ -= cost_of(message.size_of_data());
    }
    message.kind = Unexpected::Kind::unused;
    message.by_age.next = std::exchange(unused_, message.number);
}

}  // namespace weft::protocol

// Searching and indexing the posted receives.
#include "protocol/tag/posted.h"

namespace weft::protocol {

[[gnu::flatten]] Request* PostedReceives::take(Key key) {
    if (Request* receive = indexed_ != 0 ? take_indexed(key) : nullptr) return receive;
    while (!recent_.empty()) {
        if (matches(recent_.front().filter, key)) return &recent_.pop_front();
        index_oldest_recent();
    }
    return nullptr;
}

Request* PostedReceives::take_indexed(Key key) {
    Request* oldest = other_masks_.first();
    while (oldest != nullptr && !matches(oldest->filter, key)) oldest = other_masks_.after(*oldest);
    KeyedQueues<Items>* its_table = nullptr;
    std::size_t its_slot = 0;
    for (auto& table : tables_) {
        if (table.empty()) continue;
        const std::size_t slot = table.find(key);
        Request* receive = table.at(slot);
        if (receive == nullptr || (oldest != nullptr && oldest->sequence < receive->sequence)) continue;
        oldest = receive;
        its_table = &table;
        its_slot = slot;
    }
    if (oldest == nullptr) return nullptr;
    its_table != nullptr ? its_table->remove(oldest, its_slot) : oldest->unlink();
    indexed_--;
    return oldest;
}

void PostedReceives::index_oldest_recent() {
    Request& receive = recent_.front();
    __builtin_prefetch(receive.next->next);
    auto* table = table_for(tables_, mask_of(receive.filter));
    if (table != nullptr) table->reserve();
    receive.unlink();
    receive.sequence = sequence_++;
    indexed_++;
    if (table == nullptr) {
        receive.posted_in = PostedIn::other_masks;
        return other_masks_.push_back(receive);
    }
    receive.posted_in = PostedIn::table;
    table->mask = mask_of(receive.filter);
    table->push(&receive);
}

void PostedReceives::remove(Request& receive) {
    if (receive.posted_in != PostedIn::recent) indexed_--;
    if (receive.posted_in != PostedIn::table) return receive.unlink();
    table_for(tables_, mask_of(receive.filter))->remove(&receive);
}

// Looks at every receive. A list for each endpoint would cost each receive several stores.
Request* PostedReceives::take_all_from(const Endpoint& endpoint) {
    Request* first = nullptr;
    Request** end = &first;
    for_each([&](Request* receive) {
        if (receive->stage != Stage::posted_from || receive->endpoint != &endpoint) return;
        *std::exchange(end, &receive->next_taken) = receive;
    });
    *end = nullptr;
    for (Request* receive = first; receive != nullptr; receive = receive->next_taken) remove(*receive);
    return first;
}

Request* PostedReceives::take_any() {
    Request* receive = recent_.empty() ? other_masks_.first() : recent_.first();
    for (auto& table : tables_) {
        if (receive == nullptr) receive = table.any();
    }
    if (receive != nullptr) remove(*receive);
    return receive;
}

}  // namespace weft::protocol

// Filling a receive's fragments, and copying them into GPU memory.
#include "protocol/gpu/inflow.h"

#include "protocol/rendezvous/direct.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/worker.h"

namespace weft::protocol::gpu {

unsigned Inflow::read(Request& receive) {
    Transfer& transfer = receive.transfer;
    unsigned count = 0;
    if (transfer.offset < transfer.length && held_ < most_in_flight &&
        (reading_.empty() || reading_.last()->moved == reading_.last()->range.end)) {
        memory::Adapter* adapter = peer_.worker.context.settings.stages_on_gpu ? rail_.adapter : nullptr;
        if (Fragment* fragment = take_fragment(peer_, receive, {transfer.offset, transfer.length}, adapter)) {
            transfer.offset = fragment->range.end;
            reading_.push_back(*fragment);
            held_++;
        } else if (reading_.empty() && copying_.empty()) {
            // Other transfers hold all fragments, and may be waiting for this one.
            rendezvous::fall_back(peer_, transfer, CopyMethod::staged);
        }
    }
    if (Fragment* last = reading_.last(); last != nullptr && last->moved != last->range.end) {
        const std::size_t before = last->moved;
        if (!fetch(*last)) {
            transfer.offset = last->range.begin;
            give_back(*last);
            rendezvous::fall_back(peer_, transfer, CopyMethod::staged);
        }
        count += last->moved != before ? 1 : 0;
    }
    const transport::Ticket arrived = rail_.lane != nullptr ? rail_.lane->flush() : 0;
    for (; !reading_.empty() && reading_.front().moved == reading_.front().range.end &&
           reading_.front().ticket <= arrived;
         count++)
        start_copy(reading_.front());

    if (!reading_.empty() || (transfer.offset < transfer.length && transfer.method != CopyMethod::staged))
        return count;
    receive.stage = Stage::answering;
    return count + 1;
}

// Returns false after a refusal.
bool Inflow::fetch(Fragment& fragment) {
    const std::uint64_t message = fragment.request->transfer.remote_address;
    if (rail_.lane == nullptr) {
        Payload view = fragment.as_message();
        fragment.moved += rendezvous::read_range(*peer_.lane, view, message, fragment.range);
        return fragment.moved == fragment.range.end;
    }
    for (std::size_t taken = 1; taken != 0 && fragment.moved != fragment.range.end; fragment.moved += taken) {
        const std::span bytes(fragment.at(fragment.moved), fragment.range.end - fragment.moved);
        const transport::Remote from{message + fragment.moved, rail_.key};
        taken =
            fragment.pin ? rail_.lane->get_pinned(bytes, fragment.pin, from) : rail_.lane->get(bytes, from);
    }
    fragment.ticket = rail_.lane->latest_ticket();
    return true;
}

std::byte* Inflow::place(Request& receive, std::size_t size) {
    const Transfer& transfer = receive.transfer;
    if (!filling_.empty() && filling_.front().request != &receive) start_copy(filling_.front());
    if (filling_.empty()) {
        Fragment* fresh = transfer.offset < transfer.length
                              ? take_fragment(peer_, receive, {transfer.offset, transfer.length}, nullptr)
                              : nullptr;
        if (fresh == nullptr) return nullptr;
        filling_.push_back(*fresh);
        held_++;
    }
    const Fragment& fragment = filling_.front();
    return size <= fragment.range.end - fragment.moved ? fragment.at(fragment.moved) : nullptr;
}

// After a whole fragment the lane pauses, so that those whose copies have ended come free.
transport::Then Inflow::take(Request& receive, const std::byte* bytes, std::size_t size) {
    Transfer& transfer = receive.transfer;
    size = std::min(size, transfer.length - transfer.offset);
    while (size != 0 && place(receive, 1) != nullptr) {
        Fragment& fragment = filling_.front();
        const std::size_t piece = std::min(size, fragment.range.end - fragment.moved);
        if (fragment.at(fragment.moved) != bytes) copy_bytes(fragment.at(fragment.moved), bytes, piece);
        transfer.offset = fragment.moved += piece;
        bytes += piece;
        size -= piece;
        if (fragment.moved == fragment.range.end) start_copy(fragment);
    }
    if (size == 0) return filling_.empty() ? transport::Then::pause : transport::Then::go_on;

    // A lane that waited for a fragment would hold up the messages that free one.
    if (!receive.payload.unpack(transfer.offset, bytes, size)) receive.result = WEFT_ERR_DATATYPE;
    transfer.offset += size;
    peer_.counters.gpu_unstaged.count(size);
    rendezvous::settle(peer_, receive, size);
    return transport::Then::pause;
}

transport::Then Inflow::give_up(Request& receive) {
    Transfer& transfer = receive.transfer;
    if (!filling_.empty()) start_copy(filling_.front());
    return rendezvous::settle(peer_, receive,
                              transfer.length - std::exchange(transfer.offset, transfer.length));
}

// It takes the fragment out of its list, with the bytes that it has.
void Inflow::start_copy(Fragment& fragment) {
    fragment.range.end = fragment.moved;
    if (fragment.range.size() == 0) return give_back(fragment);
    fragment.unlink();
    note_staged(peer_, fragment, copying_);
    Payload& payload = fragment.request->payload;
    fragment.copy.begin(*payload.gpu());
    payload.copy_in(fragment.range.begin, {fragment.bytes, fragment.range.size()}, fragment.copy);
    copying_.push_back(fragment);
    peer_.wake();
}

void Inflow::settle(Fragment& fragment) {
    Request& receive = *fragment.request;
    if (!fragment.copy.finish()) receive.result = WEFT_ERR_DATATYPE;
    give_back(fragment);
    rendezvous::settle(peer_, receive, fragment.range.size());
}

void Inflow::give_back(Fragment& fragment) {
    fragment.unlink();
    peer_.worker.gpu_fragments.give_back(fragment);
    held_--;
}

unsigned Inflow::advance() {
    unsigned count = 0;
    for (Fragment* next = copying_.first(); next != nullptr;) {
        Fragment& fragment = *std::exchange(next, copying_.after(*next));
        if (!fragment.copy.has_ended()) continue;
        settle(fragment);
        count++;
    }
    return count;
}

void Inflow::end() {
    for (List<Fragment>* list : {&reading_, &filling_}) {
        while (!list->empty()) give_back(list->front());
    }
    while (!copying_.empty()) settle(copying_.front());
}

}  // namespace weft::protocol::gpu

// Checking a peer's gets and updates, and carrying them out.
#include "protocol/rma/target.h"

namespace weft::protocol::rma {

using transport::Header;

void Target::put_on_gpu(memory::Gpu& gpu, Header header, const std::byte* payload, std::size_t size) {
    const bool is_copied = gpu.copy(reinterpret_cast<void*>(header.word), payload, size);
    regions_.unpin();
    if (!is_copied) refuse(header);
}

// A longer get reads its memory only when the lane has room, so it takes no memory here.
void Target::get(transport::Lane* lane, Header header, const std::byte* payload, std::size_t size) {
    const std::size_t length = wire::read<wire::Get>(payload, size).length;
    wire::require(length != 0);
    make_room();
    const std::byte* bytes = regions_.pin(header.extra, memory::may_get, header.word, length);
    if (bytes == nullptr) return replies_.push({Reply::Kind::failure});
    std::uint64_t value = 0;
    const bool is_value = length <= sizeof value && regions_.gpu_at(bytes) == nullptr;
    if (is_value) memory::transfer(&value, bytes, length);
    regions_.unpin();
    if (is_value) return give_value(lane, value, length);
    replies_.push({Reply::Kind::memory, header.extra, header.word, length});
}

void Target::update(transport::Lane* lane, Header header, const std::byte* payload, std::size_t size) {
    using Wanted = wire::Update::Reply;
    const auto body = wire::read<wire::Update>(payload, size);
    const memory::Update operation = body.update;
    wire::require(memory::Update::is_valid(operation.op, operation.element) && body.reply <= Wanted::result);
    const std::size_t length = body.count * operation.width();
    wire::require(length != 0 && length <= wire::longest_update && operation.is_aligned(header.word) &&
                  size == sizeof body + operation.operand_size(body.count) &&
                  (operation.op != WEFT_ATOMIC_COMPARE_SWAP || body.count == 1));
    if (body.reply != Wanted::none) make_room();
    std::uint64_t value = 0;
    std::unique_ptr<std::byte[]> values;
    if (body.reply == Wanted::result && length > sizeof value) [[unlikely]]
        values = std::make_unique_for_overwrite<std::byte[]>(length);
    void* results = values ? static_cast<void*>(values.get()) : &value;

    std::byte* elements = body.is_signal != 0 && !regions_.has_region(body.guard)
                              ? nullptr
                              : regions_.pin(header.extra, memory::may_update, header.word, length);
    if (elements != nullptr) [[likely]] {
        if (!regions_.apply(operation, elements, payload + sizeof body,
                            body.reply == Wanted::result ? results : nullptr, body.count))
            elements = nullptr;
        regions_.unpin();
    }
    if (body.reply != Wanted::result) {
        if (elements == nullptr) refuse(header);
        if (body.reply == Wanted::ack) acknowledge(lane, wire::no_token);
    } else if (elements == nullptr) {
        replies_.push({Reply::Kind::failure});
    } else if (values) {
        replies_.push({.kind = Reply::Kind::values, .length = length, .values = std::move(values)});
    } else {
        give_value(lane, value, length);
    }
}

void Target::give_value(transport::Lane* lane, std::uint64_t value, std::size_t length) {
    if (!may_reply_now(lane) || !lane->send_short(wire::rma_result, {}, &value, length))
        replies_.push({.kind = Reply::Kind::value, .word = value, .length = length});
}

void Target::queue_ack(std::uint64_t token) {
    const std::size_t size = replies_.size();
    // The one behind a refusal tells the origin how far the refused access may lie.
    const bool must_stay = size > 1 && size <= crowd && is_at(size - 2, Reply::Kind::refusal);
    if (size != 0 && is_at(size - 1, Reply::Kind::ack) && !must_stay)
        replies_[size - 1].word = token;
    else
        replies_.push({.kind = Reply::Kind::ack, .word = token});
}

// It stands in order, so that the flush that covers the access is the one to fail. Only if hundreds of
// replies wait does an earlier flush that fails anyway stand for it.
void Target::refuse(Header header) {
    const std::size_t size = replies_.size();
    if (size != 0 && is_at(size - 1, Reply::Kind::refusal)) return;
    if (size > crowd && is_at(size - 2, Reply::Kind::refusal) && is_at(size - 1, Reply::Kind::ack)) return;
    make_room();
    replies_.push({Reply::Kind::refusal, header.extra, header.word});
    replies_.make_room();  // for the access's own acknowledgement
}

void Target::end() {
    replies_ = {};
    spare_.reset();
}

}  // namespace weft::protocol::rma

// Sending to one peer, and reading what it sent.
#include "transport/shm/lane.h"

#include "transport/shm/handshakes.h"

namespace weft::transport::shm {
namespace {

// Bounds one poll's time, so that a fast sender starves neither other lanes nor the caller.
constexpr unsigned most_per_poll = 64;

constexpr std::size_t most_warmed = 16 * KiB;

// Beside the copy of a longer message, a line transfer does not count.
constexpr std::size_t longest_quick = 8 * KiB;

// A few dozen such messages would fill the ring, and the rest of their burst would have to queue. So once a
// burst is under way they go through the pool, and take one line each.
constexpr std::size_t shortest_spilt = 384;
constexpr std::uint64_t lines_before_spilling = Ring::lines / 8;

// A sender of short messages hears that the receiver is past its budget only once it runs out of room.
constexpr std::size_t most_spilt_blocks = 2;

[[noreturn, gnu::cold]] void reject_record() {
    throw Error(WEFT_ERR_PROTOCOL, "a record in its shared memory is invalid");
}

}  // namespace

Lane::Lane(std::uint64_t peer, MappedChannel out, Pool& pool, Handshakes& handshakes)
    : worker(peer),
      out_(std::move(out)),
      writer_(out_->ring),
      pool_(pool),
      loan_(pool, writer_),
      handshakes_(handshakes) {}

void Lane::attach(Segment&& segment, MappedChannel in) {
    segment.close_file();
    peer_.emplace(std::move(segment));
    in_ = std::move(in);
    out_->partner.store(in_.number + 1, std::memory_order_relaxed);
    reader_ = RingReader(in_->ring);
    notify_reader();
}

// The common case makes no call, and so saves no register.
bool Lane::send_short(MessageId id, Header header, const void* payload, std::size_t size) {
    if (size > Record::first_payload || !writer_.fits(0)) [[unlikely]]
        return send_any_short(id, header, payload, size);
    writer_.write(id, header, payload, size);
    notify_reader();
    return true;
}

[[gnu::noinline]] bool Lane::send_any_short(MessageId id, Header header, const void* payload,
                                            std::size_t size) {
    if (size >= shortest_spilt && writer_.lines_in_burst() >= lines_before_spilling &&
        spill(id, header, payload, size))
        return true;
    if (!has_room(size)) return false;
    writer_.write(id, header, payload, size);
    notify_reader();
    return true;
}

bool Lane::spill(MessageId id, Header header, const void* payload, std::size_t size) {
    if (!has_room(sizeof reference_) || !loan_.make_room(size, most_spilt_blocks)) return false;
    reserved_in_pool_ = true;
    reference_ = {loan_.offset(), Trial::none, 0};
    own_next_lines(size);
    copy_bytes(pool_.at(reference_.offset), payload, size);
    commit(id, header, size);
    return true;
}

std::span<std::byte> Lane::reserve(std::size_t size) {
    if (size > max_short) {
        if (!has_room(sizeof reference_)) return {};
        reserved_in_pool_ = loan_.make_room(size);
        reference_ = {loan_.offset(), Trial::none, 0};
        if (reserved_in_pool_) {
            if (size <= longest_quick && writer_.is_in_burst()) own_next_lines(size);
            return {pool_.at(reference_.offset), size};
        }
        // This peer's own reading will free a block. If others hold them all, the ring must do.
        refused_ = true;
        pool_.note_shortage();
        if (!loan_.empty()) return {};
        size = std::min(size, Ring::max_payload);
    }
    reserved_in_pool_ = false;
    return {writer_.payload(), has_room(size) ? size : 0};
}

// Stores leave in order, so one to a line that the reader has holds up the whole copy behind it. It has the
// record's line, and of the next payload at least the start.
void Lane::own_next_lines(std::size_t size) {
    constexpr std::size_t start = 4 * cache_line;
    prefetch_for_writing(writer_.payload());
    if (!StoreChoice::goes_through_cache(*out_)) return;
    const std::byte* next = pool_.at(loan_.offset_after(size));
    for (std::size_t at = 0; at < start; at += cache_line) prefetch_for_writing(next + at);
}

void Lane::fill(std::span<std::byte> room, const std::byte* from) {
    if (!reserved_in_pool_) return copy_bytes(room.data(), from, room.size());
    store_choice_.store(*out_, room.data(), from, room.size(), reference_);
}

void Lane::commit(MessageId id, Header header, std::size_t size) {
    if (reserved_in_pool_) {
        std::memcpy(writer_.payload(), &reference_, sizeof reference_);
        writer_.publish(id, header, sizeof reference_, true, size);
        loan_.use(size);
        outside_rings_.sent += size;
        to_warm_ = StoreChoice::goes_through_cache(*out_) ? std::min(size, most_warmed) : 0;
        warmed_ = 0;
    } else {
        writer_.publish(id, header, size, false, size);
    }
    notify_reader();
}

// One lap at most goes out before this side can hear the peer, which may be asking it to hold back.
[[gnu::noinline]] bool Lane::find_room(std::size_t size) {
    if (open_ && (is_attached() || writer_.position() == 0)) writer_.refresh();
    refused_ = refused_ || !writer_.fits(size);
    return writer_.fits(size);
}

// A reader can have gone cold only after it has answered, so the rest of the handshake is waiting here.
[[gnu::noinline]] void Lane::ring_doorbell() {
    if (!is_attached()) handshakes_.hurry(*this);
    if (is_attached()) peer_->ring_doorbell(Doorbell::bit_of_lane(in_.number));
}

// The race with ask_for_room is that of notify_reader.
[[gnu::always_inline]] inline void Lane::return_space() {
    reader_.return_space();
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (in_->wants_room.load(std::memory_order_relaxed)) [[unlikely]] {
        in_->wants_room.store(false, std::memory_order_relaxed);
        ring_doorbell();
    }
}

bool Lane::ask_for_room(bool for_others) {
    const bool wanted = std::exchange(refused_, false) || (for_others && !loan_.empty());
    return wanted && !out_->wants_room.exchange(true, std::memory_order_seq_cst);
}

// A few lines at a time, so that a message that arrives meanwhile does not wait.
[[gnu::noinline]] void Lane::warm_next_room() {
    constexpr std::size_t per_poll = 1 * KiB;
    if (warmed_ == 0 && !loan_.make_room(to_warm_)) to_warm_ = 0;
    const std::byte* room = pool_.at(loan_.offset());
    for (const std::size_t end = std::min(warmed_ + per_poll, to_warm_); warmed_ < end;
         warmed_ += cache_line) {
        prefetch_for_writing(room + warmed_);
    }
}

unsigned Lane::deliver(const Sink& sink) {
    unsigned count = 0;
    if (writer_.is_in_burst()) {
        writer_.expect_to_answer();
        pace_.note_answered();
    }
    Then then = Then::go_on;
    for (; then == Then::go_on && count < most_per_poll; count++) {
        const Mark mark = reader_.peek();
        if (!reader_.is_ready(mark)) {
            pace_.note_caught_up(count);
            break;
        }
        Record& record = reader_.record();
        if (count != 0 && !pace_.is_in_long_run()) reader_.read_ahead();
        if (mark.indirect) {
            then = deliver_from_pool(sink.handlers[mark.id], record, mark.size);
            if (then == Then::again) [[unlikely]]
                return stall(count);
            continue;
        }
        if (mark.size > Ring::max_payload) reject_record();
        then = sink.handlers[mark.id](owner, {record.word, record.extra}, record.payload(), mark.size);
        if (then == Then::again) [[unlikely]]
            return stall(count);
        reader_.pass(mark.size);
    }
    if (then == Then::pause) pace_.end_run();
    return_space();
    return count;
}

// A writer that waits for room is woken only if there is some.
[[gnu::noinline]] unsigned Lane::stall(unsigned delivered) {
    stalled_at_ = reader_.position();
    if (delivered != 0) return_space();
    return delivered;
}

[[gnu::noinline]] Then Lane::deliver_from_pool(Sink::Handler handler, Record& record, std::size_t size) {
    PoolReference reference{};
    std::memcpy(&reference, record.payload(), sizeof reference);
    if (reference.offset + size > peer_->pool().size()) reject_record();
    const std::byte* payload = peer_->pool().data() + reference.offset;
    if (reference.offset >= block_size && !std::exchange(pool_faulted_in_, true)) fault_in(peer_->pool());
    const bool timed = reference.trial != Trial::none;
    const Clock::time_point start = timed ? Clock::now() : Clock::time_point();
    const Then then = handler(owner, {record.word, record.extra}, payload, size);
    if (then == Then::again) return then;
    if (timed) store_choice_.judge(*in_, reference, size, Clock::now() - start);
    if (size > longest_quick) pace_.end_run();
    reader_.pass(sizeof reference);
    outside_rings_.received += size;
    reader_.return_space();
    return then;
}

void Lane::set_cold(bool cold) {
    cold_ = cold;
    in_->cold.store(cold, std::memory_order_relaxed);
}

bool Lane::read_peer(Runs local, Runs remote, std::size_t size) {
    return !peer_has_closed() && can_read_peer() && process->read(local, remote, size) && confirm_read(size);
}

bool Lane::confirm_read(std::size_t size) {
    outside_rings_.received += size;
    // A peer that has closed may have reused the buffer under the copy. Keeps the load behind the copy's.
    std::atomic_thread_fence(std::memory_order_acquire);
    return is_attached() && !peer_has_closed();
}

bool Lane::write_peer(Runs local, Runs remote, std::size_t size) {
    if (!can_write_peer()) return false;
    // Either this sees `closed`, or the peer's close sees `writing`.
    out_->writing.store(true, std::memory_order_seq_cst);
    const bool written = !in_->closed.load(std::memory_order_seq_cst) && process->write(local, remote, size);
    out_->writing.store(false, std::memory_order_release);
    if (written) outside_rings_.sent += size;
    return written;
}

std::atomic<std::uint64_t>* Lane::shared_word(Side side) {
    return &(side == Side::local ? out_ : in_)->shared_word;
}

Traffic Lane::traffic() const {
    return {writer_.position() * cache_line + outside_rings_.sent,
            reader_.position() * cache_line + outside_rings_.received};
}

void Lane::close() {
    using namespace std::chrono_literals;
    // Pairs with peer_has_let_go.
    if (is_attached()) in_->left.store(true, std::memory_order_release);
    // Pairs with write_peer and peer_has_closed.
    out_->closed.store(true, std::memory_order_seq_cst);
    notify_reader();
    if (!is_attached() || !process) return;
    while (in_->writing.load(std::memory_order_seq_cst) && !process->dies_within(1ms)) {
    }
}

}  // namespace weft::transport::shm

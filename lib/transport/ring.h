// A ring of records of variable length, with one writer and one reader. A record starts a cache line with
// its ready mark, its header and its first payload, so a small message costs one line transfer and no
// atomic read-modify-write. A writer that dies in mid-record has published nothing.
//
// Positions count lines, and never wrap. The last record of a lap runs on into slack behind the ring.
#pragma once

#include <algorithm>

#include "base/copy.h"
#include "transport/interface.h"

namespace weft::transport {

struct Mark {
    std::uint32_t lap : 8;
    std::uint32_t id : 6;
    std::uint32_t indirect : 1;  // the record holds a reference to a payload of `size` bytes
    std::uint32_t size : 17;
};

struct alignas(cache_line) Record {
    static constexpr std::size_t header_size = 16;
    static constexpr std::size_t first_payload = cache_line - header_size;

    std::atomic<Mark> mark;
    std::uint32_t extra;
    std::uint64_t word;

    std::byte* payload() { return reinterpret_cast<std::byte*>(this) + header_size; }
};
static_assert(sizeof(Record) == cache_line && std::atomic<Mark>::is_always_lock_free);

// All zero is an empty ring.
struct Ring {
    static constexpr std::size_t lines = 256;
    static constexpr std::size_t max_payload = 2 * KiB;

    alignas(false_sharing_distance) std::atomic<std::uint64_t> consumed;
    alignas(false_sharing_distance) std::array<Record, lines + max_payload / cache_line> records;

    Record& at(std::uint64_t position) { return records[position % lines]; }

    // Never zero, and different in neighbouring laps.
    static std::uint8_t lap_of(std::uint64_t position) { return (position / lines) | 0x80; }

    static std::uint64_t after(std::uint64_t position, std::size_t payload) {
        if (payload <= Record::first_payload) [[likely]]
            return position + 1;
        const std::uint64_t end_of_lap = (position | (lines - 1)) + 1;
        return std::min(position + divide_up(Record::header_size + payload, cache_line), end_of_lap);
    }
};

class RingWriter {
public:
    explicit RingWriter(Ring& ring) : ring_(&ring) {}

    std::uint64_t position() const { return position_; }

    // Pairs with RingReader::return_space.
    std::uint64_t consumed() const { return ring_->consumed.load(std::memory_order_acquire); }

    // Nothing fits until the first refresh. The line behind a record must be free too: publish may clear it.
    bool fits(std::size_t size) const { return Ring::after(position_, size) < limit_; }
    void refresh() { limit_ = consumed() + Ring::lines; }

    std::byte* payload() const { return ring_->at(position_).payload(); }

    // `stored` bytes stand at payload().
    [[gnu::always_inline]] void publish(MessageId id, Header header, std::size_t stored, bool indirect,
                                        std::size_t size) {
        Ring& ring = *ring_;
        const std::uint64_t position = position_;
        const std::uint64_t next = Ring::after(position, stored);
        position_ = next;
        // The reader looks there next, and what an earlier lap left may happen to look ready.
        std::atomic<Mark>& next_mark = ring.at(next).mark;
        if (next_mark.load(std::memory_order_relaxed).lap == Ring::lap_of(next)) [[unlikely]] {
            next_mark.store({}, std::memory_order_relaxed);
        }
        Record& record = ring.at(position);
        record.extra = header.extra;
        record.word = header.word;
        // Pairs with RingReader::peek.
        record.mark.store({Ring::lap_of(position), id, indirect, static_cast<std::uint32_t>(size)},
                          std::memory_order_release);
        last_lines_ = next - position;
        if (position != burst_start_) own_ahead();
    }

    // Whether it has written since the last message from the reader.
    bool is_in_burst() const { return burst_start_ != position_; }

    std::uint64_t lines_in_burst() const { return position_ - burst_start_; }

    bool has_written_just_one() const { return is_in_burst() && position_ - burst_start_ == last_lines_; }

    // A message has come from the reader. It has ended a burst, and the next is likely to follow as an
    // answer, so the lines for one start their way here while the program still works on the question.
    void expect_to_answer() {
        burst_start_ = owned_until_ = position_;
        const std::uint64_t end = position_ + last_lines_;
        for (std::uint64_t line = position_; line < end; line++) prefetch_for_writing(&ring_->at(line));
    }

    [[gnu::always_inline]] void write(MessageId id, Header header, const void* data, std::size_t size) {
        std::byte* to = payload();
        if (size <= Record::first_payload) [[likely]] {
            copy_bytes(to, data, size);
        } else {
            // The first line comes last: the reader polls it, and would take it away between two stores.
            copy_bytes(to + Record::first_payload,
                       static_cast<const std::byte*>(data) + Record::first_payload,
                       size - Record::first_payload);
            std::memcpy(to, data, Record::first_payload);
        }
        publish(id, header, size, false, size);
    }

private:
    // In a burst each line would otherwise be fetched from the reader only when it is due, one after another.
    void own_ahead() {
        constexpr std::uint64_t lead = 12;
        const std::uint64_t end = std::min(position_ + last_lines_ + lead, limit_);
        std::uint64_t line = std::max(owned_until_, position_ + 1);
        for (; line < end; line++) prefetch_for_writing(&ring_->at(line));
        owned_until_ = line;
    }

    Ring* ring_;
    std::uint64_t position_ = 0;
    std::uint64_t limit_ = 0;
    std::uint64_t burst_start_ = 0;
    std::uint64_t owned_until_ = 0;  // in this burst; the reader takes back what lies behind the last
    std::uint64_t last_lines_ = 0;
};

class RingReader {
public:
    RingReader() = default;
    explicit RingReader(Ring& ring) : ring_(&ring) {}

    std::uint64_t position() const { return position_; }
    Record& record() const { return ring_->at(position_); }

    // Pairs with RingWriter::publish.
    Mark peek() const { return record().mark.load(std::memory_order_acquire); }
    bool is_ready(Mark mark) const { return mark.lap == Ring::lap_of(position_); }

    // While waiting. The next record is likely to be as long as the last, and if its further lines are asked
    // for along with its mark, they take no transfer time of their own.
    void expect_more() const {
        for (std::uint64_t line = 1; line < expected_lines_; line++)
            __builtin_prefetch(&ring_->at(position_ + line));
    }

    // While working off a burst.
    void read_ahead() const { __builtin_prefetch(&ring_->at(position_ + 4)); }

    void pass(std::size_t stored) {
        const std::uint64_t lines = Ring::after(position_, stored) - position_;
        position_ += lines;
        expected_lines_ = lines <= most_lines_expected ? lines : 0;
    }

    // Pairs with RingWriter::consumed.
    void return_space() { ring_->consumed.store(position_, std::memory_order_release); }

private:
    static constexpr std::uint64_t most_lines_expected = 9;

    Ring* ring_ = nullptr;
    std::uint64_t position_ = 0;
    std::uint64_t expected_lines_ = 0;
};

}  // namespace weft::transport

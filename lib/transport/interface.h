// What a transport gives the layers above it. A Device is what a context found, an Interface is a device
// opened by one worker, and a Lane leads from an interface to one peer.
#pragma once

#include <sys/uio.h>

#include <atomic>
#include <optional>

#include "base/backstop.h"
#include "base/copy.h"
#include "base/events.h"
#include "base/log.h"
#include "base/settings.h"
#include "transport/device.h"

namespace weft::transport {

// An active message is an id, a header and a payload. The header travels in two registers.
using MessageId = std::uint8_t;
constexpr std::size_t message_ids = 64;

struct Header {
    std::uint64_t word;
    std::uint32_t extra;
};

enum class Side { local, peer };

// The places of a direct copy, in order.
using Runs = std::span<const iovec>;

// Stands for a message and all that its lane took before. Later ones are larger.
using Ticket = std::uint64_t;

// A place in memory that the peer has registered with the adapter at its end of the lane.
struct Remote {
    std::uint64_t address;
    std::uint32_t key;
};

// Bytes, with each message's header.
struct Traffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;

    void operator+=(const Traffic& more) {
        sent += more.sent;
        received += more.received;
    }
};

// Why a lane has ended. Noting it takes no memory, and the first cause is kept.
class Ending {
public:
    void note(Status cause, std::string_view words) {
        if (*this) return;
        status_ = cause;
        words.copy(reason_.data(), reason_.size() - 1);
    }

    explicit operator bool() const { return status_ != WEFT_OK; }
    Status status() const { return status_; }
    const char* reason() const { return reason_.data(); }

private:
    Status status_ = WEFT_OK;
    std::array<char, 252> reason_{};
};

// Messages on a lane arrive in the order sent. A lane that lacks a resource refuses a message, and takes it
// again after some progress. No call on it fails: its end is reported once, to the Sink.
class Lane {
public:
    Lane() = default;
    Lane(const Lane&) = delete;
    Lane& operator=(const Lane&) = delete;
    virtual ~Lane() = default;

    // `size` is at most the device's max_short.
    virtual bool send_short(MessageId id, Header header, const void* payload, std::size_t size) = 0;

    // Room for a buffered message of 1 to max_buffered bytes, or none. It is less than asked for only if
    // waiting for more would mean waiting for other peers. Room that is not committed is not used up.
    virtual std::span<std::byte> reserve(std::size_t size) = 0;
    virtual void commit(MessageId id, Header header, std::size_t size) = 0;

    // Instead of a commit, where send buffers are capped: other lanes may need the one that holds the room.
    virtual void unreserve() {}

    // Copies contiguous bytes into the reserved room, up to its end, in the way that suits the path to the
    // peer.
    virtual void fill(std::span<std::byte> room, const std::byte* from) {
        copy_bytes(room.data(), from, room.size());
    }

    // can::lend. Messages that come while the lane holds may wait there, until a flush, a progress or the
    // backstop. A lent payload must stay as it is until flush has returned its ticket or a later
    // one. It arrives behind its prefix, which is copied. The two have at most max_buffered bytes, or
    // max_bulk if the message is divisible.
    virtual void hold(bool /*on*/) {}
    // Holds until it is switched off, and then flushes, which spares the backstop.
    virtual void gather(bool /*on*/) {}
    virtual bool lend(MessageId /*id*/, Header /*header*/, Bytes /*prefix*/, Bytes /*payload*/) {
        return false;
    }
    virtual Ticket latest_ticket() const { return 0; }
    virtual Ticket flush() { return 0; }

    // Right after a lend: copies what has yet to leave of that payload to `spare`, which is lent in its
    // place. A lane that does RDMA cannot.
    virtual void move_loan(std::byte* /*spare*/) {}

    // Whether the message would still arrive if this process ended now.
    virtual bool has_delivered(Ticket /*ticket*/) const { return true; }

    // Profile::does_rdma. Accesses have tickets and keep their order among the messages. Their buffers are
    // lent, except that of a put of up to max_buffered bytes. Puts and gets return how many bytes the lane
    // has taken, which is all or none up to that size. An update's `result` may be nullptr.
    virtual memory::AdapterId peer_adapter() const { return 0; }
    virtual std::size_t put(Bytes /*from*/, Remote /*to*/) { return 0; }
    virtual std::size_t get(std::span<std::byte> /*to*/, Remote /*from*/) { return 0; }
    virtual bool update(memory::WordUpdate /*update*/, void* /*result*/, Remote /*at*/) { return false; }

    // For memory that the CPU cannot touch, and that the caller has registered with the lane's adapter.
    virtual std::size_t put_pinned(Bytes /*from*/, const memory::Pin& /*pin*/, Remote /*to*/) { return 0; }
    virtual std::size_t get_pinned(Bytes /*to*/, const memory::Pin& /*pin*/, Remote /*from*/) { return 0; }

    // Without it, a get may read what comes behind it.
    virtual void fence() {}

    // can::copy_directly. Copies are complete on return. Any may be refused, perhaps half done, and
    // the caller then moves those bytes in another way. `local` has `size` bytes, and `remote` no fewer.
    virtual bool can_read_peer() { return false; }
    virtual bool can_write_peer() { return false; }
    virtual bool read_peer(Runs /*local*/, Runs /*remote*/, std::size_t /*size*/) { return false; }
    virtual bool write_peer(Runs /*local*/, Runs /*remote*/, std::size_t /*size*/) { return false; }

    // can::map_memory. Follows a read through a mapping. Returns false if the peer has closed, and so may
    // have reused those bytes.
    virtual bool confirm_read(std::size_t /*size*/) { return false; }

    // can::share_copy. Each side has one word on which both can work atomically.
    virtual std::atomic<std::uint64_t>* shared_word(Side /*owner*/) { return nullptr; }

    // It is not ready, but the peer is known to be there.
    virtual bool is_answered() const { return false; }

    // Another lane has won the race. This one ends soon, unless it is ready or the peer may think so.
    virtual void withdraw() {}

    // How many more messages the peer allows, on a lane that counts them.
    virtual std::optional<unsigned> credit() const { return {}; }

    // Shared memory counts whole cache lines.
    virtual Traffic traffic() const { return {}; }

    // Bytes that have arrived and do not count as received yet; perhaps not all of them.
    virtual std::uint64_t unread() const { return 0; }
};

// What a handler advises: whether to look at the lane's next message in this round of progress. With `again`
// it has not taken this one, which must not have been placed. The lane is then stalled: each progress offers
// the message anew, but neither it nor what follows it counts as work, and the lane's end waits behind it.
enum class Then : std::uint8_t { pause, go_on, again };

// Where an interface delivers. Messages and ends come from Interface::progress alone, and its tables may
// change between two of those.
class Sink {
public:
    // The payload lasts for the call. A handler that throws std::bad_alloc must have changed nothing, and
    // gets the message again; one that throws Error ends the lane.
    using Handler = Then (*)(void* owner, Header header, const std::byte* payload, std::size_t size);

    // A message that has one of these is divisible: its handler may get it in pieces, with header.word raised
    // by each piece's offset, and must take one that was placed. The placer says where the handler would copy
    // the next `size` bytes, or nullptr. The lane may put some there, and pass the handler that very address.
    using Placer = std::byte* (*)(void* owner, Header header, std::size_t size);

    // Returns the lane's owner, for the calls below.
    virtual void* lane_opened(Lane& lane, const Device& device, std::uint64_t worker) = 0;

    // The lane takes messages from now on. One that ends before this has lost none.
    virtual void lane_ready(void* owner, Lane& lane) noexcept = 0;

    // Follows the last message that arrived. After the call the lane is gone, and the peer no longer writes
    // to this process through it.
    virtual void lane_ended(void* owner, Lane& lane, const Ending& ending) noexcept = 0;

    // A send has left work for progress, or is likely to be answered. An armed interface and a costly one
    // must say so.
    virtual void expect_work() noexcept = 0;

    // The lane has done with the address that a placer gave.
    virtual void end_placing() noexcept {}

    std::array<Handler, message_ids> handlers{};
    std::array<Placer, message_ids> placers{};

protected:
    ~Sink() = default;
};

// Between events, progress may be needless, may read memory, or may take a system call.
enum class Polling { needless, cheap, costly };

class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    virtual ~Interface() = default;

    virtual Bytes address() const = 0;

    // The most that reserve ever gives, if the surroundings allow less than the device's max_buffered.
    virtual std::size_t most_reserved() const { return SIZE_MAX; }

    // Asked again after each event and each connect.
    virtual Polling polling() const = 0;

    // Opens the lane to a worker's interface, unless it is open. Never waits.
    virtual Lane& connect(const Identity& peer, Bytes address, unsigned path) = 0;

    // Ends a lane at once, without a word to the Sink. Never called from a handler.
    virtual void drop(Lane& lane) noexcept = 0;

    // Returns 0 if nothing happened.
    virtual unsigned progress() = 0;

    // Returns false if progress has work now. Otherwise its next work comes with an event or with
    // expect_work; room for a refused message counts as work. That holds until progress returns more than 0.
    virtual bool arm() = 0;

    // On the helper thread, after Backstop::request. Calls no handler, and ends no lane.
    virtual Assisted assist() noexcept { return Assisted::finished; }
};

// From an interface whose destructor has waited in vain.
constexpr const char* linger_warning =
    "a worker was destroyed while a peer had not taken its data for WEFT_TCP_LINGER, so that data may be "
    "lost; close endpoints first, or raise the setting";

// What a worker lends its interfaces.
struct Surroundings {
    const Settings& settings;
    Log& log;
    Topology& topology;
    Events& events;
    Backstop& backstop;
    const Identity& identity;
    Sink& sink;
    bool may_sleep;                            // otherwise only a costly interface is ever armed
    std::size_t most_send_buffers = SIZE_MAX;  // that an interface's lanes share
};

}  // namespace weft::transport

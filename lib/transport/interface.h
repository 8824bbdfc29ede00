// What a transport gives the layers above it. A Device is what a context found, an Interface is a device
// opened by one worker, and a Lane leads from an interface to one peer.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/copy.h"
#include "base/events.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/topology.h"
#include "base/units.h"

namespace weft::transport {

using Bytes = std::span<const std::byte>;

// An active message is an id, a header and a payload. The header travels in two registers.
using MessageId = std::uint8_t;
constexpr std::size_t message_ids = 64;

struct Header {
    std::uint64_t word;
    std::uint32_t extra;
};

using Token = std::array<std::uint64_t, 2>;

// Names a worker. Whoever connects to it must present its token.
struct Identity {
    std::uint64_t host;  // the same for all processes of one running kernel
    std::uint64_t worker;
    Token token;
};

struct Costs {
    Seconds latency;
    Seconds overhead;         // on each side, for each message
    double bandwidth;         // bytes per second, through buffered messages
    Seconds direct_overhead;  // for each direct copy
    double direct_bandwidth;
};

struct Transport;

struct Device {
    const Transport* transport;
    std::string name;
    std::uint64_t capabilities;  // WEFT_DEVICE_*
    std::size_t max_short;
    std::size_t max_buffered;
    Costs costs;
};

enum class Side { local, peer };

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

    // Copies contiguous bytes into all of the reserved room, in the way that suits the path to the peer.
    virtual void fill(std::span<std::byte> room, const std::byte* from) {
        copy_bytes(room.data(), from, room.size());
    }

    // WEFT_DEVICE_DIRECT_COPY. Copies are complete on return. Any may be refused, perhaps half done, and
    // the caller then moves those bytes in messages.
    virtual bool can_copy_directly() { return false; }
    virtual bool read_peer(void* /*to*/, std::uint64_t /*from*/, std::size_t /*size*/) { return false; }
    virtual bool write_peer(std::uint64_t /*to*/, const void* /*from*/, std::size_t /*size*/) {
        return false;
    }

    // WEFT_DEVICE_SHARED_COPY. Each side has one word on which both can work atomically.
    virtual std::atomic<std::uint64_t>* shared_word(Side /*owner*/) { return nullptr; }
};

// What a handler advises: whether to look at the lane's next message in this round of progress.
enum class Then : bool { pause, go_on };

// Where an interface delivers. All calls come from Interface::progress, apart from a lane's opening.
class Sink {
public:
    // The payload lasts for the call. A handler that throws std::bad_alloc must have changed nothing, and
    // gets the message again; one that throws Error ends the lane.
    using Handler = Then (*)(void* owner, Header header, const std::byte* payload, std::size_t size);

    // Returns the lane's owner, for the calls below.
    virtual void* lane_opened(Lane& lane, const Device& device, std::uint64_t worker) = 0;

    // Follows the last message that arrived. From here on the lane is gone, and the peer no longer writes
    // to this process.
    virtual void lane_ended(void* owner, Status status, const char* reason) noexcept = 0;

    std::array<Handler, message_ids> handlers{};

protected:
    ~Sink() = default;
};

class Interface {
public:
    Interface() = default;
    Interface(const Interface&) = delete;
    Interface& operator=(const Interface&) = delete;
    virtual ~Interface() = default;

    virtual Bytes address() const = 0;

    // If not, it needs no progress before its first connect.
    virtual bool takes_callers() const { return true; }

    // Opens the lane to a worker, unless it is open. Never waits: the lane refuses messages until it can
    // deliver them.
    virtual void connect(const Identity& peer, Bytes address) = 0;

    // Returns 0 if nothing happened.
    virtual unsigned progress() = 0;
};

// What a worker lends its interfaces.
struct Surroundings {
    const Settings& settings;
    Log& log;
    Topology& topology;
    Events& events;
    const Identity& identity;
    Sink& sink;
};

struct Transport {
    const char* name;
    const char* alias;
    std::uint8_t number;  // stands for the transport in addresses, so it never changes
    std::vector<Device> (*find_devices)();
    // Why the transport cannot connect two workers, or nullptr.
    const char* (*obstacle)(const Identity& local, const Identity& peer);
    std::unique_ptr<Interface> (*open)(const Device& device, const Surroundings& surroundings);
};

}  // namespace weft::transport

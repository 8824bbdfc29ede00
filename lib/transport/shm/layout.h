// What stands in shared memory. Each worker has one sparse file, its segment, and sends only through that:
//
//     | SegmentHeader | pool of blocks | Channel to peer 0 | Channel to peer 1 | ...
//
// A peer maps the header, the pool and its own channel. Each part starts a page, and starts out all zero.
#pragma once

#include "memory/shared_file.h"
#include "transport/ring.h"
#include "transport/shm/doorbell.h"

namespace weft::transport::shm {

// Changes with anything in this file, in ring.h, in doorbell.h or in the handshakes.
constexpr std::uint32_t layout_version = 2;

constexpr std::size_t max_short = 1 * KiB;
constexpr std::size_t block_size = 32 * KiB;

// The front of a pool, whose blocks take turns even in light traffic: twice a Zen 5 core's own cache.
constexpr std::size_t busy_part_of_pool = 2 * MiB;

// The transport's part of a worker's address.
struct Address {
    std::int32_t process;  // in the worker's own PID namespace
    std::int32_t descriptor;
    std::int32_t numa_node;
};
static_assert(sizeof(Address) == 12);

// What a segment says about its owner. It never changes.
struct Owner {
    std::uint32_t version;
    Address address;
    Identity identity;
    std::uint64_t token_address;  // of identity.token in the owner's private memory
    std::uint64_t pool_size;
};
static_assert(sizeof(Owner) == 64);

// How to find a worker's Bell in /proc. All zero if it never sleeps.
struct BellPipe {
    std::uint64_t inode;
    std::int32_t descriptor;
};

struct SegmentHeader {
    Owner owner;
    BellPipe bell;
    memory::SharedFlag closed;
    alignas(false_sharing_distance) Doorbell doorbell;
    alignas(false_sharing_distance) std::array<std::atomic<std::uint64_t>, 256> mailbox;
};
static_assert(sizeof(SegmentHeader) <= 4 * KiB);

struct Channel {
    Token reader_token;
    memory::SharedFlag cold;    // the reader no longer polls the ring, and wants its doorbell rung
    memory::SharedFlag closed;  // the writer has published its last record, and wants its memory left alone
    memory::SharedFlag taken;   // by the reader, which can happen only once
    memory::SharedFlag left;    // by the reader, for good
    memory::SharedFlag wants_room;       // the writer sleeps until the reader has moved on and rung
    std::atomic<std::uint32_t> partner;  // 1 + the number of the channel that the writer reads, or 0
    std::atomic<int> store_score;        // see StoreChoice
    alignas(false_sharing_distance) memory::SharedFlag writing;  // to the reader's private memory, right now
    alignas(false_sharing_distance) std::atomic<std::uint64_t> shared_word;
    Ring ring;
};
static_assert(sizeof(Channel) <= 20 * KiB);

using PoolOffset = std::uint32_t;

enum class Trial : std::uint32_t { none, cached, past_cache };

// What an indirect record holds.
struct PoolReference {
    PoolOffset offset;  // in the writer's pool
    Trial trial;        // see StoreChoice
    std::uint32_t nanoseconds;
};
static_assert(sizeof(PoolReference) == 12);

}  // namespace weft::transport::shm

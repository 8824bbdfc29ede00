// Regions, keys and accesses for tests.
#include "support/rma.h"

#include <sys/mman.h>

namespace weft::test {
namespace {

constexpr std::size_t guard = 64;

}  // namespace

TargetRegion::TargetRegion(const Node& owner, Backing backing, std::size_t length, std::uint64_t flags)
    : size(length), owner_(owner) {
    const weft_region_params_t params{sizeof params, flags};
    if (backing == Backing::registered) {
        void* pages =
            mmap(nullptr, size + 2 * guard, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (pages == MAP_FAILED) throw system_error("map a region's memory");
        pages_ = static_cast<char*>(pages);
        must(weft_region_register(owner.context, pages_ + guard, size, &params, &handle));
    } else {
        must(weft_region_allocate(owner.context, size, &params, &handle));
    }
    weft_region_info_t info{};
    info.size = sizeof info;
    must(weft_region_query(handle, &info));
    bytes = static_cast<char*>(info.address);
    packed = packed_key(handle);
}

TargetRegion::~TargetRegion() {
    destroy();
    unmap();
}

void TargetRegion::unmap() {
    if (pages_ == nullptr) return;
    EXPECT_EQ(std::string(pages_, guard) + std::string(bytes + size, guard), std::string(2 * guard, '\0'));
    munmap(std::exchange(pages_, nullptr), size + 2 * guard);
}

void TargetRegion::meet_helper() const {
    if (owner_.worker != nullptr) const Stall stall(owner_);
}

std::string TargetRegion::contents() const {
    meet_helper();
    std::string copy(bytes, size);
    meet_helper();
    return copy;
}

std::uint64_t TargetRegion::word(std::size_t offset) const {
    const Stall stall(owner_);
    return __atomic_load_n(reinterpret_cast<const std::uint64_t*>(bytes + offset), __ATOMIC_ACQUIRE);
}

void TargetRegion::write(std::string_view text, std::size_t offset) const {
    const Stall stall(owner_);
    text.copy(bytes + offset, text.size());
}

UnpackedKey::UnpackedKey(const Node& origin, const std::string& packed) {
    must(weft_key_unpack(origin.context, packed.data(), packed.size(), &key));
    info.size = sizeof info;
    must(weft_key_query(key, &info));
}

std::string packed_key(weft_region_t* region) {
    const void* bytes = nullptr;
    std::size_t length = 0;
    must(weft_region_pack_key(region, &bytes, &length));
    return {static_cast<const char*>(bytes), length};
}

Operation& Accessor::put(const Data& data, Spot to, std::uint64_t flags) const {
    return node.start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_put(endpoint, data.buffer, data.count, to.address, to.key, &params, &operation.request);
    });
}

Operation& Accessor::get(const Data& data, Spot from, std::uint64_t flags) const {
    return node.start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_get(endpoint, data.buffer, data.count, from.address, from.key, &params,
                        &operation.request);
    });
}

Operation& Accessor::atomic(const weft_atomic_t& atomic, void* result, Spot at, std::uint64_t flags) const {
    return node.start(nullptr, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_atomic(endpoint, &atomic, result, at.address, at.key, &params, &operation.request);
    });
}

Operation& Accessor::accumulate(std::uint32_t op, std::uint32_t element, const void* operands, void* results,
                                std::size_t count, Spot at, std::uint64_t flags) const {
    return node.start(nullptr, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_accumulate(endpoint, static_cast<weft_atomic_op_t>(op),
                               static_cast<weft_element_t>(element), operands, results, count, at.address,
                               at.key, &params, &operation.request);
    });
}

Operation& Accessor::put_signal(const Data& data, Spot to, const weft_atomic_t& atomic, Spot signal,
                                std::uint64_t flags) const {
    return node.start(data.datatype, flags, [&](Operation& operation, const weft_op_params_t& params) {
        const weft_signal_t whole{atomic, signal.address, signal.key};
        return weft_put_signal(endpoint, data.buffer, data.count, to.address, to.key, &whole, &params,
                               &operation.request);
    });
}

Operation& Accessor::flush(std::uint64_t flags) const {
    return node.start(nullptr, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_endpoint_flush(endpoint, &params, &operation.request);
    });
}

Operation& Accessor::flush_worker(std::uint64_t flags) const {
    return node.start(nullptr, flags, [&](Operation& operation, const weft_op_params_t& params) {
        return weft_worker_flush(node.worker, &params, &operation.request);
    });
}

Status Accessor::bare_put(const Data& data, Spot to) const {
    return weft_put(endpoint, data.buffer, data.count, to.address, to.key, nullptr, nullptr);
}

Status Accessor::bare_get(const Data& data, Spot from) const {
    return weft_get(endpoint, data.buffer, data.count, from.address, from.key, nullptr, nullptr);
}

Status Accessor::bare_atomic(const weft_atomic_t& atomic, void* result, Spot at) const {
    return weft_atomic(endpoint, &atomic, result, at.address, at.key, nullptr, nullptr);
}

void Accessor::warm_up(Spot readable) const {
    std::uint64_t word = 0;
    EXPECT_EQ(wait(get(data_of(word), readable)), WEFT_OK);
    EXPECT_EQ(wait(flush()), WEFT_OK);
}

bool progress_alone_until(const Node& node, const std::function<bool()>& condition) {
    const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30);
    while (!condition()) {
        weft_worker_progress_or_yield(node.worker);
        if (Clock::now() > deadline) {
            ADD_FAILURE() << "no progress";
            return false;
        }
    }
    return true;
}

void progress_alone_a_while(const Node& node) {
    for (int round = 0; round < 300; round++) weft_worker_progress(node.worker);
}

Status wait_alone(const Node& node, const Operation& operation) {
    progress_alone_until(node, [&] { return operation.done(); });
    return operation.status;
}

std::shared_ptr<Node> AccessTest::make_node(const Strings& settings) {
    return std::make_shared<Node>(settings, GetParam().faulty ? faulty_transports() : transport::table());
}

}  // namespace weft::test

// Regions, keys and accesses for tests.
#pragma once

#include "support/pair.h"

namespace weft::test {

enum class Backing { registered, allocated };
inline constexpr std::array backings{Backing::registered, Backing::allocated};

inline std::ostream& operator<<(std::ostream& out, Backing backing) {
    return out << (backing == Backing::registered ? "registered" : "allocated");
}

struct Spot {
    const weft_key_t* key;
    std::uint64_t address;
};

// Zeroed at first. Its end checks the bytes on both sides of registered memory.
class TargetRegion {
public:
    TargetRegion(const Node& owner, Backing backing, std::size_t length, std::uint64_t flags = 0);
    TargetRegion(const TargetRegion&) = delete;
    TargetRegion& operator=(const TargetRegion&) = delete;
    ~TargetRegion();

    // Registered memory stays until unmap.
    void destroy() { weft_region_destroy(std::exchange(handle, nullptr)); }
    void unmap();

    // These three make no progress, but are ordered with what the owner's helper thread does.
    std::string contents() const;
    std::uint64_t word(std::size_t offset = 0) const;
    void write(std::string_view text, std::size_t offset = 0) const;

    bool is_blank() const { return contents() == std::string(size, '\0'); }

    weft_region_t* handle = nullptr;
    char* bytes = nullptr;
    const std::size_t size;
    std::string packed;

private:
    void meet_helper() const;

    const Node& owner_;
    char* pages_ = nullptr;
};

class UnpackedKey {
public:
    UnpackedKey(const Node& origin, const std::string& packed);
    UnpackedKey(const UnpackedKey&) = delete;
    UnpackedKey& operator=(const UnpackedKey&) = delete;
    ~UnpackedKey() { destroy_key(); }

    void destroy_key() { weft_key_destroy(std::exchange(key, nullptr)); }
    Spot at(std::uint64_t offset) const { return {key, info.address + offset}; }
    bool is_mapped() const { return info.pointer != nullptr; }

    weft_key_t* key = nullptr;
    weft_key_info_t info{};
};

struct Window : TargetRegion, UnpackedKey {
    Window(const Node& origin, const Node& target, Backing backing, std::size_t length,
           std::uint64_t flags = 0)
        : TargetRegion(target, backing, length, flags), UnpackedKey(origin, packed) {}
};

std::string packed_key(weft_region_t* region);

constexpr weft_atomic_t adding(std::uint64_t operand) { return {WEFT_ATOMIC_ADD, WEFT_UINT64, operand, 0}; }

inline Data data_of(std::uint64_t& word) { return {&word, sizeof word, nullptr}; }

// An endpoint, and accesses on it that remember how they completed.
struct Accessor {
    Accessor(Node& origin, weft_endpoint_t* to) : node(origin), endpoint(to) {}
    Accessor(Node& origin, const std::string& address) : Accessor(origin, origin.reach(address)) {}

    Operation& put(const Data& data, Spot to, std::uint64_t flags = 0) const;
    Operation& get(const Data& data, Spot from, std::uint64_t flags = 0) const;
    Operation& atomic(const weft_atomic_t& atomic, void* result, Spot at, std::uint64_t flags = 0) const;
    Operation& accumulate(std::uint32_t op, std::uint32_t element, const void* operands, void* results,
                          std::size_t count, Spot at, std::uint64_t flags = 0) const;
    Operation& put_signal(const Data& data, Spot to, const weft_atomic_t& atomic, Spot signal,
                          std::uint64_t flags = 0) const;
    Operation& flush(std::uint64_t flags = 0) const;
    Operation& flush_worker(std::uint64_t flags = 0) const;
    void fence() const { EXPECT_EQ(weft_endpoint_fence(endpoint), WEFT_OK); }

    // With no request and no callback.
    Status bare_put(const Data& data, Spot to) const;
    Status bare_get(const Data& data, Spot from) const;
    Status bare_atomic(const weft_atomic_t& atomic, void* result, Spot at) const;

    // Drives all of the thread's nodes until an emulated access has gone there and back.
    void warm_up(Spot readable) const;

    Node& node;
    weft_endpoint_t* endpoint;
};

// These drive no other node.
bool progress_alone_until(const Node& node, const std::function<bool()>& condition);
void progress_alone_a_while(const Node& node);
Status wait_alone(const Node& node, const Operation& operation);

// While it lasts, not even the helper thread serves the node. The thread must make no call on it.
class Stall {
public:
    explicit Stall(const Node& node) : pass_(std::make_unique<Gate::Pass>(node.inside().gate)) {}

    void end() { pass_.reset(); }

private:
    std::unique_ptr<Gate::Pass> pass_;
};

// Only the target has the path's settings. So on every path, tcp too, the keys of allocated regions are
// mapped and those of registered ones are emulated. On a path that pins its regions, both sides have them.
class AccessTest : public testing::TestWithParam<Path> {
protected:
    static std::shared_ptr<Node> make_node(const Strings& settings = {});

    static bool pins() { return GetParam().region_flags != 0; }

    Window make_window(Backing backing, std::size_t size, std::uint64_t flags = 0) const {
        return {origin.node, target, backing, size, flags | GetParam().region_flags};
    }

private:
    std::shared_ptr<Node> target_ = make_node(GetParam().settings);
    std::shared_ptr<Node> origin_ =
        GetParam().same_worker ? target_ : make_node(pins() ? GetParam().settings : Strings());

protected:
    Node& target = *target_;
    Accessor origin{*origin_, target.address()};
};

// More than any lane holds, so that an emulated access of this size is under way for a while.
constexpr std::size_t beyond_any_lane = 12 * MiB;

}  // namespace weft::test

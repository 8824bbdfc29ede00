// Interfaces for tests, and the paths that the suite runs on.
#include "raw/sides.h"

#include "support/faulty_transport.h"

namespace weft::test {
namespace {

// Those that reach a second interface come in the middle, and those without injected faults first.
auto paths(std::size_t first, std::size_t end) {
    constexpr std::array<RawPath, 6> all{
        {{"self", false}, {"shm", false}, {"tcp", false}, {"shm", true}, {"tcp", true}, {"self", true}}};
    return testing::ValuesIn(
        and_on_rdma<RawPath>({all.begin() + first, all.begin() + end}, {{"rc", false}, {"ud", false}}));
}

Status try_flush(weft_lane_t* lane) {
    const Status status = weft_lane_flush(lane, nullptr);
    return status == WEFT_IN_PROGRESS ? WEFT_ERR_NO_RESOURCE : status;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Paths, Raw, paths(0, 6), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Paths, RawApart, paths(1, 5), testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Paths, RawAsleep, paths(0, 3), testing::PrintToStringParamName());

void Outcome::note(void* self, Status status) {
    auto& outcome = *static_cast<Outcome*>(self);
    outcome.calls++;
    outcome.status = status;
    if (status != WEFT_OK) outcome.error = weft_last_error();
    EXPECT_FALSE(is_helper_thread());
}

std::string packet_pattern(std::uint64_t header, std::size_t size) {
    Buffer buffer(size, header + 1);
    return {static_cast<const char*>(Data(buffer).buffer), size};
}

Status try_send(weft_lane_t* lane, unsigned id, std::uint64_t header, std::size_t size) {
    return weft_lane_send_buffered(lane, id, header, nullptr, packet_pattern(header, size).data(), size,
                                   nullptr);
}

Side::Side(const RawPath& path, weft_interface_params_t params, const Strings& settings) {
    const std::string only = std::string("WEFT_TLS=") + path.transport;
    std::vector<const char*> overrides{"WEFT_CONFIG_FILE=", "WEFT_LOG_LEVEL=error", "WEFT_TCP_LINGER=50ms",
                                       only.c_str()};
    const std::string port = "WEFT_NET_DEVICES=" + (path.is_rdma() ? rdma_ports().front() : "lo");
    overrides.push_back(port.c_str());
    for (const std::string& setting : settings) overrides.push_back(setting.c_str());
    overrides.push_back(nullptr);
    context = reinterpret_cast<weft_context_t*>(new protocol::Context(
        load_settings(nullptr, overrides.data()), path.is_faulty ? faulty_transports() : transport::table()));
    params.size = sizeof params;
    must(weft_interface_open(context, 0, &params, &interface));
    info.size = sizeof info;
    must(weft_interface_query(interface, &info));
}

Side::~Side() {
    close();
    weft_context_destroy(context);
}

std::string Side::address() const {
    const void* bytes = nullptr;
    std::size_t length = 0;
    must(weft_interface_address(interface, &bytes, &length));
    return {static_cast<const char*>(bytes), length};
}

weft_lane_t* Side::connect(const std::string& address, Outcome* on_error) const {
    const weft_lane_params_t params = on_error != nullptr ? on_error->for_lane() : weft_lane_params_t{};
    weft_lane_t* lane = nullptr;
    must(weft_lane_connect(interface, address.data(), address.size(), on_error != nullptr ? &params : nullptr,
                           &lane));
    return lane;
}

void Side::handle(unsigned id, std::uint64_t flags, Handler handler) {
    const weft_handler_params_t params{sizeof params, flags, &handlers_.emplace_back(std::move(handler))};
    const auto call = [](void* self, const weft_packet_t* packet) {
        return (*static_cast<Handler*>(self))(*packet);
    };
    must(weft_interface_set_handler(interface, id, call, &params));
}

Status Side::enqueue(weft_lane_t* lane, Pending pending, std::uint64_t flags) {
    std::unique_lock lock(mutex_);
    Pending& entry = entries_.emplace_back(std::move(pending));
    lock.unlock();
    const auto call = [](void* self, weft_lane_t* on, Status status) {
        return (*static_cast<Pending*>(self))(on, status);
    };
    return weft_lane_enqueue(lane, call, &entry, flags);
}

void Side::record(unsigned id, std::uint64_t flags) {
    handle(id, flags, [this](const weft_packet_t& packet) {
        const std::lock_guard lock(mutex_);
        arrivals_.push_back(
            {packet, {static_cast<const char*>(packet.data), packet.length}, is_helper_thread()});
        return (packet.flags & WEFT_AM_KEEPABLE) != 0 ? WEFT_IN_PROGRESS : WEFT_OK;
    });
}

std::size_t Side::count() const {
    const std::lock_guard lock(mutex_);
    return arrivals_.size();
}

std::vector<Arrival> Side::arrivals() const {
    const std::lock_guard lock(mutex_);
    return arrivals_;
}

bool Side::has_sequence(std::size_t total) const {
    const std::lock_guard lock(mutex_);
    std::uint64_t next = 0;
    for (const Arrival& arrival : arrivals_) {
        if (arrival.packet.header != next || arrival.bytes != packet_pattern(next, arrival.bytes.size()))
            return false;
        next++;
    }
    return next == total;
}

weft_counters_t Side::counters() const {
    weft_counters_t counters{};
    counters.size = sizeof counters;
    must(weft_interface_query_counters(interface, &counters));
    return counters;
}

bool Side::falls_asleep() const {
    for (int attempt = 0; attempt < 100; attempt++) {
        if (weft_interface_progress(interface) == 0 && weft_interface_wait(interface, 0.01) == WEFT_NONE)
            return true;
    }
    return false;
}

bool is_helper_thread() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return std::string_view(name.data()) == "weft";
}

bool eventually(const std::function<bool()>& condition) {
    for (const Clock::time_point deadline = Clock::now() + std::chrono::seconds(30); !condition();
         std::this_thread::yield()) {
        if (Clock::now() < deadline) continue;
        ADD_FAILURE() << "no progress";
        return false;
    }
    return true;
}

bool drive(std::initializer_list<const Side*> sides, const std::function<bool()>& condition) {
    return eventually([&] {
        // A yield may cost a whole time slice.
        for (int round = 0; round < 256; round++) {
            if (condition()) return true;
            for (const Side* side : sides) weft_interface_progress(side->interface);
        }
        return false;
    });
}

Side& Raw::add_side(const weft_interface_params_t& params, const Strings& settings) {
    return sides_.emplace_back(GetParam(), params, settings);
}

void Raw::open(const weft_interface_params_t& params, const Strings& settings) {
    sides_.clear();
    sender = &add_side(params, settings);
    receiver = is_on("self") ? sender : &add_side(params, settings);
}

void Raw::open_connected(const weft_interface_params_t& params, const Strings& settings) {
    open(params, settings);
    lane = sender->connect(receiver->address());
    until([&] { return weft_lane_status(lane) == WEFT_OK; });
}

Status Raw::insist(const std::function<Status()>& attempt) const {
    Status status = WEFT_OK;
    until([&] { return (status = attempt()) != WEFT_ERR_NO_RESOURCE; });
    return status;
}

Status Raw::insist_unheard(const std::function<Status()>& attempt) const {
    Status status = WEFT_OK;
    const auto is_taken = [&] { return (status = attempt()) != WEFT_ERR_NO_RESOURCE; };
    sender == receiver ? eventually(is_taken) : drive({sender}, is_taken);
    return status;
}

Status Raw::flush() const {
    return insist([&] { return try_flush(lane); });
}

Status Raw::flush_unheard() const {
    return insist_unheard([&] { return try_flush(lane); });
}

void Raw::send(unsigned id, std::uint64_t header, std::size_t size) const {
    EXPECT_EQ(insist([&] { return try_send(lane, id, header, size); }), WEFT_OK);
}

void Raw::send_unheard(unsigned id, std::uint64_t header, std::size_t size) const {
    EXPECT_EQ(insist_unheard([&] { return try_send(lane, id, header, size); }), WEFT_OK);
}

void Raw::without_helper(const std::function<void()>& calls) const {
    bool has_run = false;
    sender->enqueue(lane, [&](weft_lane_t* /*lane*/, Status /*status*/) {
        calls();
        has_run = true;
        return WEFT_OK;
    });
    until([&] { return has_run; });
}

std::uint64_t Raw::fill(weft_lane_t* on, std::uint64_t header, std::size_t size,
                        const std::function<void()>& between) {
    // More than the fault-injecting transport makes up in a row.
    constexpr int enough = 40;
    for (int refusals = 0; refusals < enough;) {
        const Status status = try_send(on, 0, header, size);
        if (status == WEFT_OK && header < 100'000) {
            header++;
            refusals = 0;
            continue;
        }
        EXPECT_EQ(status, WEFT_ERR_NO_RESOURCE);
        refusals++;
        between();
    }
    return header;
}

}  // namespace weft::test

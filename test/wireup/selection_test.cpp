// Addresses, and the choice of devices and protocols on invented machines.
#include "wireup/selection.h"

#include "support/node.h"

namespace weft::test {
namespace {

using namespace std::chrono_literals;
using transport::Identity;
using wireup::Address;

const transport::Table known = transport::table();
constexpr Identity here{.host = 1, .worker = 10, .token = {}};

std::vector<transport::Device> all_devices() {
    return {known[0]->find_devices()[0], known[1]->find_devices()[0]};
}

Address address_of(Identity identity, transport::Table transports = known) {
    Address address(identity);
    for (const transport::Transport* each : transports) address.add(*each, {});
    return address;
}

std::string reasons(std::span<const transport::Device> devices, const Address& peer) {
    try {
        return std::to_string(wireup::select_device(known, devices, here, peer, "rank 3"));
    } catch (const Error& error) {
        EXPECT_EQ(error.status(), WEFT_ERR_UNREACHABLE);
        return error.what();
    }
}

TEST(Selection, TakesTheFastestDeviceThatReachesThePeer) {
    auto devices = all_devices();
    EXPECT_EQ(reasons(devices, address_of(here)), "0");
    EXPECT_EQ(reasons(devices, address_of({1, 11, {}})), "1");
    devices[0].costs.latency = 1ms;
    EXPECT_EQ(reasons(devices, address_of(here)), "1");
}

TEST(Selection, UnreachablePeerGetsAReasonForEachTransport) {
    const auto devices = all_devices();
    const std::string start = "cannot reach rank 3\n  self   the peer is another worker\n  shm    ";
    EXPECT_EQ(reasons(devices, address_of({2, 11, {}})), start + "the peer is on another host");
    EXPECT_EQ(reasons(devices, address_of({1, 11, {}}, known.first(1))),
              start + "excluded by the peer's WEFT_TLS");
    EXPECT_EQ(reasons(std::span(devices).first(1), address_of({1, 11, {}})), start + "excluded by WEFT_TLS");
}

TEST(Selection, RendezvousStartsWhereItsCostsPayOff) {
    transport::Device device = all_devices()[1];
    Settings settings;
    const auto threshold = [&] { return wireup::size_limits(device, settings).fragmented_eager; };
    EXPECT_EQ(threshold(), 32 * KiB);
    device.costs.direct_overhead = 5us;
    EXPECT_EQ(threshold(), 128 * KiB);
    device.capabilities = WEFT_DEVICE_MESSAGES;
    EXPECT_EQ(threshold(), 256 * KiB);
    settings.rendezvous_threshold = 100;
    EXPECT_EQ(threshold(), 100);
    EXPECT_EQ(wireup::size_limits(device, settings).short_eager, 100);
}

TEST(Address, CutOffOrForeignBytesAreRefused) {
    const Node node;
    const std::string whole = node.address();
    const auto status_of = [&](const std::string& bytes) {
        weft_endpoint_t* endpoint = nullptr;
        return weft_endpoint_create(node.worker, bytes.data(), bytes.size(), nullptr, &endpoint);
    };
    for (std::size_t length = 0; length < whole.size(); length++) {
        EXPECT_EQ(status_of(whole.substr(0, length)), WEFT_ERR_INVALID_ARGUMENT) << length;
    }
    EXPECT_EQ(status_of(std::string(whole.size(), 'x')), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(status_of(std::string(whole).replace(41, 1, "\xff")), WEFT_ERR_INVALID_ARGUMENT);
    EXPECT_EQ(status_of(std::string(whole).replace(4, 1, "\x63")), WEFT_ERR_UNSUPPORTED);
    EXPECT_TRUE(contains(weft_last_error(), "wire version 99"));
}

}  // namespace
}  // namespace weft::test

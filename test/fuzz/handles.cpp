// The bytes that programs pass to each other: addresses, keys and exported regions. Nothing connects.
#include "fuzz/targets.h"
#include "protocol/raw/address.h"

namespace weft::fuzz {
namespace {

const Node& lasting_node() {
    static const Node node("WEFT_NET_DEVICES=lo");
    return node;
}

void take_address(Input input) {
    weft_endpoint_t* endpoint = nullptr;
    if (weft_endpoint_create(lasting_node().worker, input.data(), input.size(), nullptr, &endpoint) ==
        WEFT_OK) {
        weft_endpoint_describe(endpoint, nullptr, 0, nullptr);
        must(weft_endpoint_close(endpoint, nullptr, nullptr));
    }
    try {
        const auto address = protocol::raw::Address::read(std::as_bytes(std::span(input)));
        const protocol::Worker& worker = lasting_node().inside();
        for (const wireup::Resource& own : worker.station.machine.resources) {
            if (own.device->transport->number != address.transport) continue;
            const protocol::raw::Address local{
                worker.identity, address.transport, {own.address.begin(), own.address.end()}};
            local.require_reachable(*own.device, address);
        }
    } catch (const Error&) {
    }
}

Samples sample_addresses() {
    const Node other("WEFT_NET_DEVICES=lo");
    Samples samples{lasting_node().address(), other.address()};
    for (const wireup::Resource& each : other.inside().station.machine.resources) {
        const std::vector<std::byte> bytes = protocol::raw::Address{
            other.inside().identity,
            each.device->transport->number,
            {each.address.begin(),
             each.address.end()}}.write();
        samples.emplace_back(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    }
    return samples;
}

// No mutation would get past the checksums. The copy has no slack, in which an overrun could hide.
std::vector<char> sealed(Input input) {
    std::vector<char> bytes(input.begin(), input.end());
    auto key = take<memory::PackedKey>(input);
    if (key.voucher.checksum == 0) return bytes;
    key.voucher.seal();
    key.pinning.seal();
    bytes_of(key).copy(bytes.data(), bytes.size());
    return bytes;
}

void touch(const void* bytes, std::size_t length) {
    if (bytes != nullptr && length != 0) std::ignore = static_cast<const volatile char*>(bytes)[length - 1];
}

void take_key(Input input) {
    const std::vector<char> bytes = sealed(input);
    weft_key_t* key = nullptr;
    if (weft_key_unpack(lasting_node().context, bytes.data(), bytes.size(), &key) != WEFT_OK) return;
    weft_key_info_t info{};
    info.size = sizeof info;
    must(weft_key_query(key, &info));
    touch(info.pointer, info.length);
    weft_key_destroy(key);
}

void take_export(Input input) {
    const std::vector<char> bytes = sealed(input);
    weft_region_t* region = nullptr;
    if (weft_region_import(lasting_node().context, bytes.data(), bytes.size(), nullptr, &region) != WEFT_OK)
        return;
    weft_region_info_t info{};
    info.size = sizeof info;
    must(weft_region_query(region, &info));
    touch(info.address, info.length);
    weft_region_destroy(region);
}

template <auto pack>
Samples sample_regions() {
    static const Node other("WEFT_TLS=shm");
    Samples samples;
    for (const Node* owner : {&lasting_node(), &other}) {
        for (const std::uint64_t flags : {0U, WEFT_REGION_LOCKED, WEFT_REGION_PINNED}) {
            const weft_region_params_t params{sizeof params, flags};
            weft_region_t* region = nullptr;
            const void* bytes = nullptr;
            std::size_t length = 0;
            must(weft_region_allocate(owner->context, 5000, &params, &region));
            must(pack(region, &bytes, &length));
            samples.emplace_back(static_cast<const char*>(bytes), length);
        }
    }
    return samples;
}

}  // namespace

const Target addresses{take_address, sample_addresses};
const Target keys{take_key, sample_regions<weft_region_pack_key>};
const Target exports{take_export, sample_regions<weft_region_export>};

}  // namespace weft::fuzz

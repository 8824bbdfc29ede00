// Bad arguments for regions, keys and accesses.
#include "support/rma.h"

namespace weft::test {
namespace {

constexpr Status unsupported = WEFT_ERR_UNSUPPORTED;

class RegionArguments : public testing::Test {
protected:
    Node node;
    Window window{node, node, Backing::allocated, 8};
    const void* bytes = nullptr;
    std::size_t length = 0;
};

TEST_F(RegionArguments, OfTheCallsThatMakeOne) {
    ASSERT_EQ(weft_region_export(window.handle, &bytes, &length), WEFT_OK);
    using Make = std::function<Status(weft_context_t*, const weft_region_params_t*, weft_region_t**)>;
    const std::array<Make, 3> makers{
        [&](auto in, auto params, auto made) { return weft_region_register(in, &length, 8, params, made); },
        [&](auto in, auto params, auto made) { return weft_region_allocate(in, 8, params, made); },
        [&](auto in, auto params, auto made) { return weft_region_import(in, bytes, length, params, made); }};
    const weft_region_params_t unsized{0, 0};
    const weft_region_params_t unknown_flag{sizeof unknown_flag, 0x8000};
    for (const Make& make : makers) {
        weft_region_t* region = window.handle;
        EXPECT_EQ(make(nullptr, nullptr, &region), invalid);
        EXPECT_EQ(region, nullptr);
        EXPECT_EQ(make(node.context, nullptr, nullptr), invalid);
        EXPECT_EQ(make(node.context, &unsized, &region), invalid);
        EXPECT_EQ(make(node.context, &unknown_flag, &region), unsupported);
        EXPECT_EQ(make(node.context, nullptr, &region), WEFT_OK);
    }
    weft_region_t* region = nullptr;
    EXPECT_EQ(weft_region_register(node.context, nullptr, 8, nullptr, &region), invalid);
    EXPECT_EQ(weft_region_import(node.context, nullptr, length, nullptr, &region), invalid);
}

TEST_F(RegionArguments, OfTheCallsThatTakeOne) {
    weft_region_info_t info{};
    EXPECT_EQ(weft_region_query(window.handle, &info), invalid);
    info.size = sizeof info;
    EXPECT_EQ(weft_region_query(nullptr, &info), invalid);
    EXPECT_EQ(weft_region_query(window.handle, nullptr), invalid);
    for (const auto hand_out : {weft_region_pack_key, weft_region_export}) {
        EXPECT_EQ(hand_out(nullptr, &bytes, &length), invalid);
        EXPECT_EQ(hand_out(window.handle, nullptr, &length), invalid);
        EXPECT_EQ(hand_out(window.handle, &bytes, nullptr), invalid);
    }
    weft_region_destroy(nullptr);
}

TEST_F(RegionArguments, OfKeys) {
    const std::string& packed = window.packed;
    weft_key_t* key = nullptr;
    EXPECT_EQ(weft_key_unpack(nullptr, packed.data(), packed.size(), &key), invalid);
    EXPECT_EQ(weft_key_unpack(node.context, nullptr, packed.size(), &key), invalid);
    EXPECT_EQ(weft_key_unpack(node.context, packed.data(), packed.size(), nullptr), invalid);
    weft_key_info_t info{};
    EXPECT_EQ(weft_key_query(window.key, &info), invalid);
    info.size = sizeof info;
    EXPECT_EQ(weft_key_query(nullptr, &info), invalid);
    EXPECT_EQ(weft_key_query(window.key, nullptr), invalid);
    weft_key_destroy(nullptr);

    auto later = memory::Voucher::read(packed.data(), packed.size(), memory::Voucher::Kind::key);
    later.version++;
    later.seal();
    EXPECT_EQ(weft_key_unpack(node.context, &later, sizeof later, &key), unsupported);
}

// The endpoint is warm, so that the hot paths see each of them first.
class AccessArguments : public testing::TestWithParam<Backing> {
protected:
    void SetUp() override { origin.warm_up(window.at(0)); }
    void TearDown() override {
        EXPECT_EQ(wait(origin.flush()), WEFT_OK);
        EXPECT_TRUE(window.is_blank());
    }

    Node node;
    Accessor origin{node, node.address()};
    Window window{node, node, GetParam(), 32};
    const std::uint64_t address = window.info.address;
    const weft_atomic_t one = adding(1);
    std::uint64_t word = 1;
};
INSTANTIATE_TEST_SUITE_P(On, AccessArguments, testing::ValuesIn(backings), testing::PrintToStringParamName());

TEST_P(AccessArguments, ThatAllAccessesHave) {
    using Call =
        std::function<Status(weft_endpoint_t*, const weft_key_t*, const weft_op_params_t*, weft_request_t**)>;
    const weft_signal_t signal{one, address, window.key};
    const std::array<Call, 5> calls{
        [&](auto to, auto key, auto... rest) { return weft_put(to, &word, 8, address, key, rest...); },
        [&](auto to, auto key, auto... rest) { return weft_get(to, &word, 8, address, key, rest...); },
        [&](auto to, auto key, auto... rest) {
            return weft_atomic(to, &one, nullptr, address, key, rest...);
        },
        [&](auto to, auto key, auto... rest) {
            return weft_accumulate(to, WEFT_ATOMIC_ADD, WEFT_INT64, &word, nullptr, 1, address, key, rest...);
        },
        [&](auto to, auto key, auto... rest) {
            return weft_put_signal(to, &word, 8, address, key, &signal, rest...);
        }};
    const weft_datatype_t no_callbacks{sizeof no_callbacks, WEFT_DATATYPE_GENERIC, nullptr, nullptr};
    constexpr std::size_t size = sizeof(weft_op_params_t);
    const std::vector<std::pair<weft_op_params_t, Status>> bad_params{
        {{0, 0, nullptr, nullptr, nullptr, nullptr}, invalid},
        {{size, WEFT_OP_SYNC, nullptr, nullptr, nullptr, nullptr}, unsupported},
        {{size, WEFT_OP_IMMEDIATE | WEFT_OP_NOT_IMMEDIATE, nullptr, nullptr, nullptr, nullptr}, invalid},
        {{size, 0, &no_callbacks, nullptr, nullptr, nullptr}, invalid},
        {{size, 0, nullptr, nullptr, nullptr, window.bytes + 1}, invalid}};
    for (const Call& call : calls) {
        auto* request = reinterpret_cast<weft_request_t*>(&word);
        EXPECT_EQ(call(nullptr, window.key, nullptr, &request), invalid);
        EXPECT_EQ(request, nullptr);
        EXPECT_EQ(call(origin.endpoint, nullptr, nullptr, &request), invalid);
        for (const auto& [params, status] : bad_params)
            EXPECT_EQ(call(origin.endpoint, window.key, &params, &request), status);
    }
    EXPECT_EQ(origin.put({nullptr, 8}, window.at(0)).status, invalid);
    EXPECT_EQ(origin.get({nullptr, 8}, window.at(0)).status, invalid);
    EXPECT_EQ(origin.put_signal({nullptr, 8}, window.at(0), one, window.at(8)).status, invalid);
}

TEST_P(AccessArguments, OfAtomicsAccumulatesAndSignals) {
    const auto expect = [&](std::uint32_t op, std::uint32_t element, std::uint64_t offset, Status status) {
        const weft_atomic_t atomic{op, element, 1, 0};
        EXPECT_EQ(origin.atomic(atomic, nullptr, window.at(offset)).status, status);
        EXPECT_EQ(origin.accumulate(op, element, &word, nullptr, 1, window.at(offset)).status, status);
        EXPECT_EQ(origin.put_signal(data_of(word), window.at(16), atomic, window.at(offset)).status, status);
    };
    expect(WEFT_ATOMIC_LOGICAL_XOR + 1, WEFT_INT64, 0, unsupported);
    expect(WEFT_ATOMIC_ADD, WEFT_FLOAT + 1, 0, unsupported);
    expect(WEFT_ATOMIC_AND, WEFT_DOUBLE, 0, invalid);
    expect(WEFT_ATOMIC_LOGICAL_OR, WEFT_FLOAT, 0, invalid);
    expect(WEFT_ATOMIC_ADD, WEFT_INT64, 4, invalid);
    expect(WEFT_ATOMIC_ADD, WEFT_FLOAT, 2, invalid);
    expect(WEFT_ATOMIC_ADD, WEFT_UINT16, 1, invalid);
    EXPECT_EQ(origin.atomic({256, WEFT_INT64, 1, 0}, nullptr, window.at(0)).status, unsupported);
    EXPECT_EQ(origin.atomic({WEFT_ATOMIC_ADD, 256, 1, 0}, nullptr, window.at(0)).status, unsupported);

    EXPECT_EQ(weft_atomic(origin.endpoint, nullptr, nullptr, address, window.key, nullptr, nullptr), invalid);
    EXPECT_EQ(origin.accumulate(WEFT_ATOMIC_ADD, WEFT_INT64, nullptr, nullptr, 1, window.at(0)).status,
              invalid);
    EXPECT_EQ(origin.accumulate(WEFT_ATOMIC_COMPARE_SWAP, WEFT_INT64, &word, nullptr, 1, window.at(0)).status,
              invalid);
    EXPECT_EQ(weft_put_signal(origin.endpoint, &word, 8, address, window.key, nullptr, nullptr, nullptr),
              invalid);
    EXPECT_EQ(origin.put_signal(data_of(word), window.at(0), one, {nullptr, address}).status, invalid);
}

TEST_P(AccessArguments, OfFencesFlushesAndWaits) {
    EXPECT_EQ(weft_endpoint_fence(nullptr), invalid);
    EXPECT_EQ(weft_worker_fence(nullptr), invalid);
    EXPECT_EQ(weft_endpoint_flush(nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(weft_worker_flush(nullptr, nullptr, nullptr), invalid);
    EXPECT_EQ(origin.flush(WEFT_OP_DEFER).status, unsupported);
    EXPECT_EQ(origin.flush_worker(WEFT_OP_FORCE).status, unsupported);

    EXPECT_EQ(weft_worker_wait_memory(nullptr, &word, 8, 0, 0), invalid);
    EXPECT_EQ(weft_worker_wait_memory(node.worker, nullptr, 8, 0, 0), invalid);
    EXPECT_EQ(weft_worker_wait_memory(node.worker, window.bytes + 2, 4, 0, 0), invalid);
    EXPECT_EQ(weft_worker_wait_memory(node.worker, &word, 8, 0, std::numeric_limits<double>::quiet_NaN()),
              invalid);
    for (const std::size_t width : {0, 3, 16})
        EXPECT_EQ(weft_worker_wait_memory(node.worker, window.bytes, width, 0, 0), invalid);
}

}  // namespace
}  // namespace weft::test

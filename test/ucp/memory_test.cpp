// Mapped memory, accesses and atomics.
#include <sys/mman.h>

#include "pair.h"

namespace weft::test {
namespace {

class UcpMemory : public UcpTest {
protected:
    void map(void* address, std::size_t length, unsigned flags) {
        auto params = with_fields<ucp_mem_map_params_t>(2 * UCP_MEM_MAP_PARAM_FIELD_FLAGS - 1);
        params.address = address;
        params.length = length;
        params.flags = flags;
        ASSERT_EQ(ucp_mem_map(context, &params, &memory_), UCS_OK);
        auto attributes = with_fields<ucp_mem_attr_t>(UCP_MEM_ATTR_FIELD_ADDRESS | UCP_MEM_ATTR_FIELD_LENGTH);
        ASSERT_EQ(ucp_mem_query(memory_, &attributes), UCS_OK);
        EXPECT_GE(attributes.length, length);
        bytes = static_cast<char*>(address != nullptr ? address : attributes.address);
        remote = reinterpret_cast<std::uintptr_t>(bytes);
        void* packed = nullptr;
        std::size_t size = 0;
        ASSERT_EQ(ucp_rkey_pack(context, memory_, &packed, &size), UCS_OK);
        ASSERT_EQ(ucp_ep_rkey_unpack(there, packed, &key), UCS_OK);
        ucp_rkey_buffer_release(packed);
    }

    void unmap() {
        ucp_rkey_destroy(key);
        EXPECT_EQ(ucp_mem_unmap(context, memory_), UCS_OK);
    }

    void put_and_get() {
        const std::string message = text_of(large, 5);
        std::string fetched(large, 0);
        EXPECT_GE(ucp_put_nbi(there, message.data(), 10, remote, key), UCS_OK);
        EXPECT_EQ(wait(ucp_put_nbx(there, &message[10], large - 10, remote + 10, key, &plain)), UCS_OK);
        EXPECT_EQ(wait(ucp_ep_flush_nbx(there, &plain)), UCS_OK);
        EXPECT_GE(ucp_get_nbi(there, fetched.data(), large, remote, key), UCS_OK);
        EXPECT_EQ(wait(ucp_worker_flush_nbx(near, &plain)), UCS_OK);
        EXPECT_TRUE(fetched == message && std::string_view(bytes, large) == message);
    }

    char* bytes = nullptr;
    std::uint64_t remote = 0;
    ucp_rkey_h key = nullptr;

private:
    ucp_mem_h memory_ = nullptr;
};

TEST_F(UcpMemory, ProgramsMemoryAndAllocatedMemoryTakePutsAndGets) {
    std::string own(large, 0);
    map(own.data(), large, 0);
    put_and_get();
    unmap();
    map(nullptr, large, UCP_MEM_MAP_ALLOCATE);
    put_and_get();
    void* pointer = nullptr;
    const char* transports = std::getenv("UCX_TLS");
    const bool is_near = transports == nullptr || std::string_view(transports) != "tcp";
    if (ucp_rkey_ptr(key, remote + 7, &pointer) == UCS_OK) {
        EXPECT_EQ(*static_cast<char*>(pointer), bytes[7]);
    } else {
        EXPECT_FALSE(is_near);
    }
    unmap();
}

TEST_F(UcpMemory, FixedAllocationLeavesItsNeighbourAlone) {
    auto* pages = static_cast<char*>(
        mmap(nullptr, large + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    pages[large] = 'x';
    map(pages, large, UCP_MEM_MAP_ALLOCATE | UCP_MEM_MAP_FIXED);
    put_and_get();
    unmap();
    EXPECT_EQ(pages[large], 'x');
    munmap(pages + large, 1);
}

TEST_F(UcpMemory, AtomicsOfEachAgeAndWidthGiveTheEarlierValue) {
    std::uint64_t word = 0xf00000001;
    map(&word, sizeof word, 0);
    std::uint64_t result = 0;
    ucp_request_param_t param = with_mask(UCP_OP_ATTR_FIELD_DATATYPE | UCP_OP_ATTR_FIELD_REPLY_BUFFER);
    param.datatype = ucp_dt_make_contig(8);
    param.reply_buffer = &result;
    const auto update = [&](ucp_atomic_op_t op, std::uint64_t operand, std::uint64_t replacement = 0) {
        result = replacement;
        EXPECT_EQ(wait(ucp_atomic_op_nbx(there, op, &operand, 1, remote, key, &param)), UCS_OK);
        return result;
    };
    EXPECT_EQ(update(UCP_ATOMIC_OP_ADD, 2), 0xf00000001);
    EXPECT_EQ(update(UCP_ATOMIC_OP_CSWAP, 1, 9), 0xf00000003);
    EXPECT_EQ(update(UCP_ATOMIC_OP_CSWAP, 0xf00000003, 0x10000000c), 0xf00000003);
    EXPECT_EQ(update(UCP_ATOMIC_OP_XOR, 5), 0x10000000c);
    for (const auto& [op, operand] :
         {std::pair(UCP_ATOMIC_POST_OP_OR, 6), std::pair(UCP_ATOMIC_POST_OP_AND, 7),
          std::pair(UCP_ATOMIC_POST_OP_XOR, 3), std::pair(UCP_ATOMIC_POST_OP_ADD, 16)}) {
        EXPECT_EQ(ucp_atomic_post(there, op, operand, 4, remote, key), UCS_OK);
        EXPECT_EQ(wait(ucp_worker_flush_nbx(near, &plain)), UCS_OK);
    }
    std::uint32_t narrow = 0;
    EXPECT_EQ(wait(ucp_atomic_fetch_nb(there, UCP_ATOMIC_FETCH_OP_SWAP, 1, &narrow, 4, remote, key,
                                       [](void*, ucs_status_t) {})),
              UCS_OK);
    EXPECT_EQ(narrow, 20);
    EXPECT_EQ(update(UCP_ATOMIC_OP_SWAP, 0), 0x100000001);
    unmap();
}

TEST_F(UcpMemory, MessageBehindAFenceFindsThePutInPlace) {
    const std::string message = text_of(8 * large, 7);
    std::string own(message.size(), 0);
    map(own.data(), own.size(), 0);
    EXPECT_GE(ucp_put_nbi(there, message.data(), message.size(), remote, key), UCS_OK);
    EXPECT_EQ(ucp_worker_fence(near), UCS_OK);
    void* send = ucp_tag_send_nbx(there, "", 0, 1, &plain);
    EXPECT_EQ(wait(ucp_tag_recv_nbx(far, nullptr, 0, 0, 0, &plain)), UCS_OK);
    EXPECT_EQ(own.substr(own.size() - 100), message.substr(own.size() - 100));
    EXPECT_EQ(wait(send), UCS_OK);
    EXPECT_EQ(wait(ucp_ep_flush_nbx(there, &plain)), UCS_OK);
    unmap();
}

TEST_F(UcpMemory, MessagesAheadOfAFlushOutlastTheirWorker) {
    ucp_worker_h leaver = nullptr;
    const auto params = with_fields<ucp_worker_params_t>(0);
    ASSERT_EQ(ucp_worker_create(context, &params, &leaver), UCS_OK);
    void* send = ucp_tag_send_nbx(reach(leaver, far), "abc", 3, 1, &plain);
    if (UCS_PTR_IS_PTR(send)) ucp_request_free(send);
    void* flush = ucp_worker_flush_nbx(leaver, &plain);
    progress_until([&] {
        ucp_worker_progress(leaver);
        return !UCS_PTR_IS_PTR(flush) || ucp_request_is_completed(flush) != 0;
    });
    EXPECT_EQ(wait(flush), UCS_OK);
    ucp_worker_destroy(leaver);

    std::string buffer(3, 0);
    EXPECT_EQ(wait(ucp_tag_recv_nbx(far, buffer.data(), 3, 0, 0, &plain)), UCS_OK);
    EXPECT_EQ(buffer, "abc");
}

TEST_F(UcpMemory, CloseFlushesItsPuts) {
    const std::string message = text_of(large, 6);
    std::string own(large, 0);
    map(own.data(), large, 0);
    EXPECT_GE(ucp_put_nbi(there, message.data(), large, remote, key), UCS_OK);
    EXPECT_EQ(wait(ucp_ep_close_nbx(std::exchange(there, reach(near, far)), &plain)), UCS_OK);
    unmap();
    EXPECT_TRUE(own == message);
}

}  // namespace
}  // namespace weft::test

// What is particular to weft's libucp: its refusals and its settings.
#include "pair.h"

namespace weft::test {
namespace {

class WeftUcp : public UcpTest {
protected:
    static void expect_lack(const char* name, const std::function<ucs_status_t()>& call) {
        testing::internal::CaptureStderr();
        EXPECT_EQ(call(), UCS_ERR_UNSUPPORTED);
        EXPECT_EQ(testing::internal::GetCapturedStderr(),
                  std::string("weft: its libucp lacks ") + name + "; see weft-ucp(7)\n");
    }

    // Those of a context with that UCX_TLS, or the error.
    static std::string transports_for(const char* list) {
        ucp_config_t* config = nullptr;
        EXPECT_EQ(ucp_config_read(nullptr, nullptr, &config), UCS_OK);
        EXPECT_EQ(ucp_config_modify(config, "TLS", list), UCS_OK);
        auto params = with_fields<ucp_params_t>(UCP_PARAM_FIELD_FEATURES);
        ucp_context_h made = nullptr;
        const ucs_status_t status = ucp_init(&params, config, &made);
        ucp_config_release(config);
        if (status != UCS_OK) return "error";
        testing::internal::CaptureStdout();
        ucp_context_print_info(made, stdout);
        ucp_cleanup(made);
        const std::string text = testing::internal::GetCapturedStdout();
        std::string names;
        for (const std::string name : {"self", "posix", "tcp"})
            names += text.find(" " + name + "/") != std::string::npos ? name + " " : "";
        return names;
    }
};

TEST_F(WeftUcp, WhatItLacksIsRefusedByName) {
    expect_lack("ucp_ep_evaluate_perf", [&] { return ucp_ep_evaluate_perf(there, nullptr, nullptr); });
    expect_lack("bit 10 of ucp_request_param_t's mask", [&] {
        const ucp_request_param_t param = with_mask(1 << 10);
        return wait(ucp_tag_send_nbx(there, "", 0, 0, &param));
    });
    expect_lack("bit 11 of ucp_request_param_t's mask", [&] {
        ucp_request_param_t param = with_mask(UCP_OP_ATTR_FIELD_DATATYPE | 1 << 11);
        param.datatype = ucp_dt_make_contig(4);
        return wait(ucp_atomic_op_nbx(there, UCP_ATOMIC_OP_ADD, "abcd", 1, 0, nullptr, &param));
    });
    expect_lack("UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL for a close that is not forced", [&] {
        const ucp_request_param_t param = with_mask(UCP_OP_ATTR_FLAG_FORCE_IMM_CMPL);
        return wait(ucp_ep_close_nbx(there, &param));
    });
    expect_lack("that class of datatype",
                [&] { return wait(ucp_tag_send_nb(there, "", 0, UCP_DATATYPE_STRIDED, 0, nullptr)); });
    expect_lack("ids of active messages from 32768 on",
                [&] { return wait(ucp_am_send_nbx(there, 40000, "", 0, "", 0, &plain)); });
    expect_lack("UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID", [&] {
        auto params = with_fields<ucp_ep_params_t>(UCP_EP_PARAM_FIELD_FLAGS);
        params.flags = UCP_EP_PARAMS_FLAGS_SEND_CLIENT_ID;
        ucp_ep_h endpoint = nullptr;
        return ucp_ep_create(near, &params, &endpoint);
    });
}

TEST_F(WeftUcp, WorkerTakesStrayFlagsAsOpenMpiPassesThem) {
    auto params = with_fields<ucp_worker_params_t>(UCP_WORKER_PARAM_FIELD_FLAGS);
    params.flags = 0x301;
    ucp_worker_h worker = nullptr;
    ASSERT_EQ(ucp_worker_create(context, &params, &worker), UCS_OK);
    ucp_worker_destroy(worker);
}

TEST_F(WeftUcp, AddressOfAnotherLibraryIsUnreachable) {
    const std::string bytes(100, 1);
    auto params = with_fields<ucp_ep_params_t>(UCP_EP_PARAM_FIELD_REMOTE_ADDRESS);
    params.address = reinterpret_cast<const ucp_address_t*>(bytes.data());
    ucp_ep_h endpoint = nullptr;
    EXPECT_EQ(ucp_ep_create(near, &params, &endpoint), UCS_ERR_UNREACHABLE);
}

TEST_F(WeftUcp, TransportsHaveUcxsNamesAndWeftsSettingWins) {
    EXPECT_EQ(transports_for("all"), "self posix tcp ");
    EXPECT_EQ(transports_for("sm,self,cuda_copy"), "self posix ");
    EXPECT_EQ(transports_for("\\sysv,cma,tcp:aux,rc_x"), "posix ");
    EXPECT_EQ(transports_for("^posix,cma"), "self posix tcp ");
    EXPECT_EQ(transports_for("^shm,ib"), "self tcp ");
    EXPECT_EQ(transports_for("gdr_copy"), "error");
    setenv("WEFT_TLS", "tcp", 1);
    EXPECT_EQ(transports_for("sm"), "tcp ");
    unsetenv("WEFT_TLS");
}

}  // namespace
}  // namespace weft::test

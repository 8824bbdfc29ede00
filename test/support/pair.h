// A sender and a receiver, for tests that run on every path.
#pragma once

#include <memory>

#include "support/faulty_transport.h"
#include "support/node.h"

namespace weft::test {

struct Path {
    const char* name;
    Strings settings;
    bool same_worker = false;
    bool faulty = false;
    std::uint64_t region_flags = 0;
};

inline std::ostream& operator<<(std::ostream& out, const Path& path) { return out << path.name; }

// On one rail, as TCP on loopback is.
inline std::vector<Path> rdma_paths() {
    return {{"rc", {"WEFT_TLS=rc", "WEFT_MAX_RNDV_RAILS=1"}}, {"ud", {"WEFT_TLS=ud"}}};
}

inline auto every_path() {
    std::vector<Path> rdma = rdma_paths();
    rdma.push_back({"rc_rails", {"WEFT_TLS=rc"}});
    rdma.push_back({"rc_put", {"WEFT_TLS=rc", "WEFT_RNDV_SCHEME=put_zcopy"}});
    rdma.push_back({"rc_all_eager", {"WEFT_TLS=rc", "WEFT_RNDV_THRESH=inf"}});
    return testing::ValuesIn(
        and_on_rdma<Path>({{"self", {}, true},
                           {"shm_to_itself", {"WEFT_TLS=shm"}, true},
                           {"shm", {}},
                           {"receiver", {"WEFT_RNDV_COPY=receiver"}},
                           {"both", {"WEFT_RNDV_COPY=both"}},
                           {"staged", {"WEFT_RNDV_COPY=staged"}},
                           {"no_pool", {"WEFT_SHM_POOL_SIZE=0"}},
                           {"all_eager", {"WEFT_RNDV_THRESH=inf"}},
                           {"all_rendezvous", {"WEFT_RNDV_THRESH=0", "WEFT_RNDV_COPY=both"}},
                           {"faulty_self", {}, true, true},
                           {"faulty", {}, false, true},
                           {"faulty_both", {"WEFT_RNDV_COPY=both"}, false, true},
                           {"tcp", {"WEFT_TLS=tcp"}},
                           {"tcp_to_itself", {"WEFT_TLS=tcp"}, true},
                           {"tcp_all_eager", {"WEFT_TLS=tcp", "WEFT_RNDV_THRESH=inf"}},
                           {"tcp_all_rendezvous", {"WEFT_TLS=tcp", "WEFT_RNDV_THRESH=0"}},
                           {"faulty_tcp", {"WEFT_TLS=tcp"}, false, true}},
                          rdma));
}

// For behaviour that no setting changes.
inline std::vector<Path> paths_between_two_workers() {
    return and_on_rdma<Path>({{"shm", {}},
                              {"faulty", {}, false, true},
                              {"tcp", {"WEFT_TLS=tcp"}},
                              {"faulty_tcp", {"WEFT_TLS=tcp"}, false, true}},
                             rdma_paths());
}

inline std::vector<Path> main_paths() {
    std::vector<Path> paths = paths_between_two_workers();
    paths.insert(paths.begin(), {{"self", {}, true}, {"faulty_self", {}, true, true}});
    return paths;
}

// For accesses with keys that are never stale.
inline std::vector<Path> and_pinned(std::vector<Path> paths) {
    return and_on_rdma(std::move(paths), {{"rc_pinned", {"WEFT_TLS=rc"}, false, false, WEFT_REGION_PINNED}});
}

#define ON_PATHS(Suite, paths) \
    INSTANTIATE_TEST_SUITE_P(Paths, Suite, testing::ValuesIn(paths), testing::PrintToStringParamName())

class PairTest : public testing::TestWithParam<Path> {
protected:
    // On both sides of every threshold.
    static std::vector<std::size_t> sizes() {
        std::vector<std::size_t> all{0, 3, 1 * MiB + 13, 3 * MiB};
        for (const std::size_t edge :
             {2, 8, 16, 32, 48, 64, 1000, 1024, 2048, 4096, 16384, 32768, 131072, 262144}) {
            all.insert(all.end(), {edge - 1, edge, edge + 1});
        }
        return all;
    }

    void SetUp() override { connect({}); }

    void connect(const Strings& more, std::size_t am_alignment = 0) {
        Strings settings = GetParam().settings;
        settings.insert(settings.end(), more.begin(), more.end());
        const transport::Table transports = GetParam().faulty ? faulty_transports() : transport::table();
        const auto make = [&] {
            return std::make_shared<Node>(settings, transports, WEFT_THREAD_SINGLE, am_alignment);
        };
        sender_ = make();
        receiver_ = GetParam().same_worker ? sender_ : make();
        endpoint_ = sender_->reach(receiver_->address());
    }

    Node& sender() { return *sender_; }
    Node& receiver() { return *receiver_; }
    weft_endpoint_t* endpoint() { return endpoint_; }

    Operation& send(const Data& data, std::uint64_t tag, std::uint32_t source = 0, std::uint64_t flags = 0) {
        return sender_->send(endpoint_, data, tag, source, flags);
    }
    Operation& receive(const Data& data, const weft_tag_filter_t& filter) {
        return receiver_->receive(data, filter);
    }

private:
    std::shared_ptr<Node> sender_;
    std::shared_ptr<Node> receiver_;
    weft_endpoint_t* endpoint_ = nullptr;
};

}  // namespace weft::test

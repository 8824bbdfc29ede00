// For tests that need an RDMA device. Each suite exists only if TEST_RDMA_PORTS names enough ports.
#pragma once

#include "support/connection.h"
#include "transport/verbs/rc/interface.h"

namespace weft::test {

using RequestCounts = transport::verbs::Dispatch::Counts;

// The parameter names the transport. The near node is on the first port, and the far one on the last.
class RdmaTest : public TransportTest {
protected:
    static Strings near(Strings more = {}) { return on(rdma_ports().front(), std::move(more)); }
    static Strings far(Strings more = {}) { return on(rdma_ports().back(), std::move(more)); }

    static protocol::Context& context_of(const Node& node) { return node.inside().context; }
    static memory::PinCache::Counts pins_of(const Node& node) { return context_of(node).pins.counts(); }

    // These two are for a node on one port.
    static RequestCounts requests_of(const Node& node) {
        const Gate::Pass pass(node.inside().gate);
        return reliable(node).counts();
    }
    static std::size_t rings_of(const Node& node) {
        const Gate::Pass pass(node.inside().gate);
        return reliable(node).rings();
    }

private:
    static Strings on(const std::string& port, Strings more) {
        more.insert(more.begin(), {"WEFT_TLS=" + GetParam(), "WEFT_NET_DEVICES=" + port});
        return more;
    }

    static const transport::verbs::ReliableInterface& reliable(const Node& node) {
        return dynamic_cast<const transport::verbs::ReliableInterface&>(
            *node.inside().station.interfaces.at(0));
    }
};

inline Strings if_on_rdma(bool is_possible, Strings transports) {
    return is_possible && !rdma_ports().empty() ? std::move(transports) : Strings();
}

#define ON_RDMA(Suite, is_possible, ...)                                                             \
    INSTANTIATE_TEST_SUITE_P(Rdma, Suite, testing::ValuesIn(if_on_rdma(is_possible, {__VA_ARGS__})), \
                             [](const auto& each) { return each.param; });                           \
    GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Suite)

}  // namespace weft::test

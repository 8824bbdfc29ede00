// Programs that call a worker's sockets, and are no peers.
#include "support/strangers.h"

#include <algorithm>

#include "base/conversation.h"
#include "support/node.h"

namespace weft::test {
namespace {

class Strangers : public testing::TestWithParam<std::string> {
protected:
    Strings settings() const { return {"WEFT_TLS=" + GetParam(), "WEFT_KEEPALIVE_TIME=2s"}; }

    // Progress keeps the kernel's queue of callers short, whatever its limit.
    Descriptor& call() {
        weft_worker_progress(node_.worker);
        return sockets_.emplace_back(GetParam() == "tcp" ? call_port_of(node_.address())
                                                         : call_unix_socket_of(node_.address()));
    }

    void expect_old_and_new_peers_to_work() {
        Node newcomer(settings());
        for (const auto& [peer, endpoint] :
             {std::pair(&old_peer_, old_endpoint_), std::pair(&newcomer, newcomer.reach(node_.address()))}) {
            node_.receive({}, anything);
            auto& sent = peer->send(endpoint, {}, 0, 0, WEFT_OP_SYNC);
            EXPECT_EQ(wait(sent), WEFT_OK) << sent.error;
        }
    }

    std::ptrdiff_t connected() const {
        return std::ranges::count_if(sockets_,
                                     [](const Descriptor& each) { return !is_hung_up(each.get()); });
    }

    bool connected_fall_to(std::ptrdiff_t most, Clock::duration limit) {
        const Clock::time_point deadline = Clock::now() + limit;
        progress_until([&] { return connected() <= most || Clock::now() > deadline; });
        return connected() <= most;
    }

private:
    Node node_{settings()};
    Node old_peer_{settings()};
    weft_endpoint_t* old_endpoint_ = old_peer_.reach(node_.address());
    std::deque<Descriptor> sockets_;
};
INSTANTIATE_TEST_SUITE_P(Transports, Strangers, testing::Values("shm", "tcp"),
                         [](const auto& each) { return each.param; });

TEST_P(Strangers, NoisyOnesAreDroppedAndPeersDoNotNotice) {
    expect_old_and_new_peers_to_work();
    for (std::size_t count = 0; count < 300; count++) send_noise(call(), 8 + count * count % 5000, count + 1);
    for (const Note::Kind kind : {Note::greeting, Note::introduction, Note::request})
        send_note(call().get(), {kind, std::vector<std::byte>(kind * 10)});

    expect_old_and_new_peers_to_work();
    EXPECT_TRUE(connected_fall_to(0, std::chrono::seconds(10)));
}

TEST_P(Strangers, SilentOnesAreDroppedAndPeersDoNotNotice) {
    expect_old_and_new_peers_to_work();
    for (std::size_t count = 0; count < 400; count++) call();
    send_noise(call(), 3);

    expect_old_and_new_peers_to_work();
    EXPECT_TRUE(connected_fall_to(128, std::chrono::milliseconds(1500))) << "a crowd gets less patience";
    EXPECT_TRUE(connected_fall_to(0, std::chrono::seconds(10)));
    expect_old_and_new_peers_to_work();
}

}  // namespace
}  // namespace weft::test

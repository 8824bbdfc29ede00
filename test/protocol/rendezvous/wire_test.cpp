// The messages of a rendezvous: those that vectors take over TCP, and invalid ones.
#include "base/text.h"
#include "protocol/rendezvous/rendezvous.h"
#include "protocol/rendezvous/schemes.h"

namespace weft::test::schemes {
namespace {

namespace wire = protocol::wire;
using enum Shape;

protocol::RequestId id_of(const Operation& operation) {
    return reinterpret_cast<protocol::Request*>(operation.request)->transfer.id;
}

void inject(const Node& from, wire::Id id, std::uint64_t word, const std::vector<std::uint64_t>& body) {
    const Gate::Pass pass(from.inside().gate);
    EXPECT_TRUE(from.inside().peers.all.front().lane->send_short(id, {word, 0}, body.data(),
                                                                 body.size() * sizeof body[0]));
}

// The sender makes no progress, and so does not see the answer.
Operation& answered_receive(Couple& couple, Message& message, Message& buffer) {
    couple.sender.send(couple.endpoint, message, 0);
    arrival(couple.receiver, anything);
    Operation& received = couple.receiver.receive(buffer, anything);
    weft_worker_progress(couple.receiver.worker);
    return received;
}

TEST(VectorsOverTcp, LongEntriesAreLentAndShortOnesPacked) {
    Couple couple({"WEFT_TLS=tcp", "WEFT_LOG_LEVEL=trace"});
    for (const Shape from : {vector, ragged, crumbs}) {
        Message message(couple.sender, from, 3 * MiB, 1);
        Message buffer(couple.receiver, plain, 3 * MiB);
        EXPECT_EQ(wait(answered_receive(couple, message, buffer)), WEFT_OK);
        progress_a_while();
        const std::string trace = couple.news();
        EXPECT_EQ(contains(trace, ": stripe "), from != crumbs);
        EXPECT_EQ(contains(trace, ": data "), from == crumbs);
    }
}

TEST(VectorsOverTcp, StripesAreCutToTheReceiversEntriesAndPlacedThere) {
    constexpr std::size_t entry = Message::vector_entry;
    Couple couple({"WEFT_TLS=tcp", "WEFT_LOG_LEVEL=trace"});
    Message message(couple.sender, plain, 1 * MiB, 1);
    Message buffer(couple.receiver, vector, 1 * MiB);
    const Operation& received = answered_receive(couple, message, buffer);
    {
        const Gate::Pass pass(couple.receiver.inside().gate);
        protocol::Peer& peer = couple.receiver.inside().peers.all.front();
        const transport::Header first{0, protocol::index_of(id_of(received))};
        EXPECT_EQ(protocol::rendezvous::place_stripe(peer, first, entry),
                  static_cast<weft_iov_t*>(Data(buffer).buffer)->base);
        EXPECT_EQ(protocol::rendezvous::place_stripe(peer, first, entry + 1), nullptr);
    }
    EXPECT_EQ(wait(received), WEFT_OK);
    EXPECT_TRUE(buffer.holds(1));
    const std::string trace = couple.news();
    for (std::size_t at = 0; at + entry < 1 * MiB; at += entry)
        EXPECT_TRUE(contains(trace, format("offset %zu, %zu bytes", at, entry))) << at;
    progress_a_while();
}

TEST(InvalidRendezvous, FromASenderFailsTheReceive) {
    struct Case {
        const char* scheme;
        wire::Id id;
        std::vector<std::uint64_t> body;
    };
    for (const Case& each : {Case{"put", wire::written, {}},
                             {"put", wire::written, {1 * MiB + 1}},
                             {"put", wire::pushed, {1 * MiB + 1}},
                             {"am", wire::written, {1}},
                             {"am", wire::block, {4096, 0, 0}},
                             {"am", wire::block, {0, 0, 0, 4096, 0}},
                             {"am", wire::block, {4096, 0, 0, UINT64_MAX, 0}}}) {
        Couple couple({forcing(each.scheme)});
        Message message(couple.sender, plain, 1 * MiB, 1);
        Message buffer(couple.receiver, plain, 1 * MiB);
        const Operation& received = answered_receive(couple, message, buffer);
        inject(couple.sender, each.id, id_of(received), each.body);
        EXPECT_EQ(wait(received), WEFT_ERR_PROTOCOL) << each.id << " of " << each.body.size();
        progress_a_while();
    }
}

TEST(InvalidRendezvous, FromAReceiverFailsTheSend) {
    using Words = std::vector<std::uint64_t>;
    for (const auto& [shape, answer] : {std::pair{plain, Words{1, 0, 1 * MiB, 4096}},  // half a destination
                                        {plain, {1, 0, 1 * MiB, 0, 0, 0, 1}},          // stripes of one byte
                                        {generic, {1, 0, 1 * MiB, 4096, 0, 0, 0}},    // nothing to write from
                                        {vector, {1, 5, 1 * MiB, 4096, 0, 0, 0}}}) {  // not from the start
        Couple couple({});
        Message message(couple.sender, shape, 1 * MiB, 1);
        const Operation& sent = couple.sender.send(couple.endpoint, message, 0);
        arrival(couple.receiver, anything);
        inject(couple.receiver, wire::answer, id_of(sent), answer);
        EXPECT_EQ(wait(sent), WEFT_ERR_PROTOCOL);
    }
}

}  // namespace
}  // namespace weft::test::schemes

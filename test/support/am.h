// A handler that remembers its messages, and a fixture for active messages.
#pragma once

#include "support/pair.h"

namespace weft::test {

// The pointers of the message itself may have lapsed.
struct Delivery : weft_am_message_t {
    std::string header_copy;
    std::string data_copy;

    bool is_rendezvous() const { return (flags & WEFT_AM_RENDEZVOUS) != 0; }
    bool is_keepable() const { return (flags & WEFT_AM_KEEPABLE) != 0; }
    bool holds(std::uint64_t seed, std::size_t size) const { return data_copy == pattern(size, seed); }
};

// It must outlast its worker's last progress.
class Recorder {
public:
    Recorder() = default;
    Recorder(const Node& node, std::uint16_t id, std::uint64_t flags = 0) { serve(node, id, flags); }
    Recorder(const Recorder&) = delete;
    Recorder& operator=(const Recorder&) = delete;

    void serve(const Node& node, std::uint16_t id, std::uint64_t flags = 0);

    // Waits for the oldest message, and takes it out of `seen`.
    Delivery next();

    // Gives the handler's result. Without it, a rendezvous is kept and any other message is not.
    std::function<Status(const Delivery&)> then;
    std::deque<Delivery> seen;

private:
    static Status handle(void* self, const weft_am_message_t* message);
};

inline Status keep(const Delivery& /*message*/) { return WEFT_IN_PROGRESS; }

// Whether the payload is the seed's. It fetches that of a rendezvous, which must have been kept.
bool brings(Node& receiver, const Delivery& message, std::uint64_t seed, std::size_t size,
            Layout layout = Layout::contiguous);

class AmPairTest : public PairTest {
protected:
    static constexpr std::uint16_t id = 7;

    // In one piece, in several, and too many to fit any lane at once.
    static constexpr std::size_t small = 24;
    static constexpr std::size_t medium = 100 * KiB + 1;
    static constexpr std::size_t huge = 12 * MiB;

    void SetUp() override { connect({}); }

    void connect(const Strings& more, std::size_t am_alignment = 0) {
        PairTest::connect(more, am_alignment);
        handler.serve(receiver(), id);
    }

    Operation& send(const Data& data, std::uint64_t flags = 0, std::string_view header = {}) {
        return sender().send_am(endpoint(), id, data, header, flags);
    }

    // One message each way, after which both sides are connected and the handler has seen nothing.
    void warm_up() {
        const auto [delivery, sent] = announce({});
        EXPECT_EQ(wait(receiver().receive_am(delivery.handle, {})), WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        progress_a_while();
    }

    // A rendezvous that has reached the handler, and its send.
    std::pair<Delivery, Operation&> announce(const Data& data) {
        Operation& sent = send(data, WEFT_OP_RENDEZVOUS);
        return {handler.next(), sent};
    }

    Recorder handler;
};

}  // namespace weft::test

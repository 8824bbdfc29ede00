// A fixture for streams.
#pragma once

#include "support/pair.h"

namespace weft::test {

inline Data text(std::string_view bytes) { return {const_cast<char*>(bytes.data()), bytes.size(), nullptr}; }

// Fewer bytes if the stream ends first.
inline std::string read_exactly(Node& node, weft_endpoint_t* from, std::size_t size) {
    Buffer buffer(size);
    const Operation& received = node.read(from, buffer, WEFT_OP_WAIT_ALL);
    wait(received);
    EXPECT_TRUE(buffer.is_untouched_beyond(received.length));
    return std::string(buffer.bytes().substr(0, received.length));
}

inline std::vector<weft_endpoint_t*> poll_streams(const Node& node, std::size_t capacity = 16) {
    std::vector<weft_endpoint_t*> ready(capacity);
    std::size_t count = SIZE_MAX;
    const Status status = weft_stream_poll(node.worker, ready.data(), capacity, &count);
    EXPECT_EQ(status, count != 0 ? WEFT_OK : WEFT_NONE);
    ready.resize(count);
    return ready;
}

inline void await_bytes(const Node& node, std::uint64_t in_all) {
    progress_until([&] { return node.counters().received_eager.bytes >= in_all; });
}

class StreamPairTest : public PairTest {
protected:
    void SetUp() override { connect({}); }

    void connect(const Strings& more) {
        PairTest::connect(more);
        far_end_ = nullptr;
    }

    // The receiver's endpoint, which is made at the first call. A worker's endpoint to itself is both ends.
    weft_endpoint_t* far_end() {
        if (far_end_ == nullptr)
            far_end_ = GetParam().same_worker ? endpoint() : receiver().reach(sender().address());
        return far_end_;
    }

    std::pair<weft_endpoint_t*, weft_endpoint_t*> open_channel(std::uint64_t channel) {
        weft_endpoint_t* near = sender().reach_on(channel, receiver().address());
        return {near, GetParam().same_worker ? near : receiver().reach_on(channel, sender().address())};
    }

    Operation& write(const Data& data, std::uint64_t flags = 0) {
        return sender().write(endpoint(), data, flags);
    }
    Operation& read(const Data& data, std::uint64_t flags = 0) {
        return receiver().read(far_end(), data, flags);
    }
    std::string read_text(std::size_t size) { return read_exactly(receiver(), far_end(), size); }

    // Returns once the receiver has stored all of it.
    void store(const Data& data) {
        const std::uint64_t before = receiver().counters().received_eager.bytes;
        EXPECT_EQ(wait(write(data)), WEFT_OK);
        await_bytes(receiver(), before + data.count);
    }

private:
    weft_endpoint_t* far_end_ = nullptr;
};

}  // namespace weft::test

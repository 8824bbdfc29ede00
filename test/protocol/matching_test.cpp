// Matching against its oracle, a pair of plain lists, on seeded random histories.
#include <list>
#include <random>

#include "support/node.h"

namespace weft::test {
namespace {

struct Message {
    std::uint64_t tag;
    std::uint32_t source;
    std::uint64_t number;
};

struct Receive {
    weft_tag_filter_t filter;
    std::uint64_t received = 0;
    Operation* operation = nullptr;
};

bool wants(const weft_tag_filter_t& filter, const Message& message) {
    return (message.tag & filter.tag_mask) == (filter.tag & filter.tag_mask) &&
           (message.source & filter.source_mask) == (filter.source & filter.source_mask);
}

class History {
public:
    explicit History(unsigned seed)
        : random_(seed),
          tags_(std::array{3, 40, 2000}[seed % 3]),
          masks_(std::array{1, 4, 7, 7}[seed / 3 % 4]) {}

    // Phases of mostly sending and of mostly receiving make both queues deep.
    void run() {
        for (int step = 0; step < 4000 && !testing::Test::HasFailure(); step++) {
            const unsigned sends_in_ten = step / 500 % 2 == 0 ? 8 : 2;
            if (pick(10) < sends_in_ten)
                send();
            else if (const unsigned what = pick(10); what < 7)
                post();
            else if (what < 9)
                probe(what == 8);
            else
                cancel();
        }
        for (const Receive& receive : posted_) EXPECT_FALSE(receive.operation->done());
    }

private:
    unsigned pick(unsigned count) { return random_() % count; }

    weft_tag_filter_t any_filter() {
        constexpr std::array<std::pair<std::uint64_t, std::uint32_t>, 7> masks{
            {{~0UL, ~0U}, {~0UL, 0}, {~0UL << 32, ~0U}, {~0UL << 32, 0}, {1, 1}, {6, 2}, {0, 0}}};
        // Wide masks would soon empty the queues if they were as common as the rest.
        const auto [tag_mask, source_mask] = masks[pick(3) == 0 ? pick(masks_) : 0];
        return {any_tag(), tag_mask, pick(4), source_mask};
    }

    std::uint64_t any_tag() { return std::uint64_t{pick(2)} << 32 | pick(tags_); }

    std::list<Message>::iterator oldest_match(const weft_tag_filter_t& filter) {
        return std::ranges::find_if(unexpected_,
                                    [&](const Message& message) { return wants(filter, message); });
    }

    void send() {
        Message message{any_tag(), pick(4), ++sent_};
        ASSERT_EQ(node_.send(endpoint_, {&message.number, 8}, message.tag, message.source).status, WEFT_OK);
        while (weft_worker_progress(node_.worker) != 0) {
        }
        const auto receive =
            std::ranges::find_if(posted_, [&](const Receive& each) { return wants(each.filter, message); });
        if (receive == posted_.end()) return unexpected_.push_back(message);
        ASSERT_EQ(receive->operation->status, WEFT_OK);
        ASSERT_EQ(receive->received, message.number);
        posted_.erase(receive);
    }

    void post() {
        Receive& receive = posted_.emplace_back(Receive{any_filter()});
        receive.operation = &node_.receive({&receive.received, 8}, receive.filter);
        const auto message = oldest_match(receive.filter);
        ASSERT_EQ(receive.operation->status, message == unexpected_.end() ? WEFT_IN_PROGRESS : WEFT_OK);
        if (message == unexpected_.end()) return;
        ASSERT_EQ(receive.received, message->number);
        unexpected_.erase(message);
        posted_.pop_back();
    }

    void probe(bool take) {
        const weft_tag_filter_t filter = any_filter();
        const auto message = oldest_match(filter);
        weft_tag_info_t info{};
        weft_message_t* taken = nullptr;
        ASSERT_EQ(weft_tag_probe(node_.worker, &filter, &info, take ? &taken : nullptr),
                  message == unexpected_.end() ? WEFT_NONE : WEFT_OK);
        if (message == unexpected_.end()) return;
        ASSERT_EQ(std::tuple(info.tag, info.source), std::tuple(message->tag, message->source));
        if (!take) return;
        std::uint64_t number = 0;
        ASSERT_EQ(node_.receive({&number, 8}, taken).status, WEFT_OK);
        ASSERT_EQ(number, message->number);
        unexpected_.erase(message);
    }

    void cancel() {
        if (posted_.empty()) return;
        const auto receive = std::next(posted_.begin(), pick(posted_.size()));
        weft_request_cancel(receive->operation->request);
        ASSERT_EQ(wait(*receive->operation), WEFT_ERR_CANCELED);
        posted_.erase(receive);
    }

    std::mt19937 random_;
    unsigned tags_;
    unsigned masks_;
    std::uint64_t sent_ = 0;
    std::list<Receive> posted_;
    std::list<Message> unexpected_;
    Node node_{{"WEFT_TLS=self"}};
    weft_endpoint_t* endpoint_ = node_.reach(node_.address());
};

TEST(Matching, AgreesWithPlainListsOnRandomHistories) {
    for (unsigned seed = 0; seed < 96 && !HasFailure(); seed++) {
        SCOPED_TRACE(testing::Message() << "seed " << seed);
        History(seed).run();
    }
}

// A search that walked its queue would need 10^10 steps here, and run into the suite's time limit.
TEST(Matching, DeepQueuesAreMatchedInReverse) {
    constexpr std::uint64_t depth = 150'000;
    Node node({"WEFT_TLS=self"});
    weft_endpoint_t* endpoint = node.reach(node.address());
    std::vector<std::uint64_t> received(depth);
    const auto post = [&](std::uint64_t tag) {
        const weft_tag_filter_t filter{tag, UINT64_MAX, 0, tag % 2 == 0 ? 0 : UINT32_MAX};
        return weft_tag_recv(node.worker, &received[tag], 8, &filter, nullptr, nullptr, nullptr);
    };
    const auto send = [&](std::uint64_t tag, std::uint64_t value) {
        const Status status = weft_tag_send(endpoint, &value, 8, tag, 0, nullptr, nullptr);
        weft_worker_progress(node.worker);
        return status;
    };

    for (std::uint64_t tag = 0; tag < depth; tag++) ASSERT_EQ(post(tag), WEFT_IN_PROGRESS);
    for (std::uint64_t tag = depth; tag-- > 0;)
        ASSERT_TRUE(send(tag, tag + 1) == WEFT_OK && received[tag] == tag + 1);

    for (std::uint64_t tag = 0; tag < depth; tag++) ASSERT_EQ(send(tag, tag + 2), WEFT_OK);
    for (std::uint64_t tag = depth; tag-- > 0;) ASSERT_TRUE(post(tag) == WEFT_OK && received[tag] == tag + 2);
}

}  // namespace
}  // namespace weft::test

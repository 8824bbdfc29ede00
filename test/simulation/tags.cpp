// Tagged messages. The upper half of a tag, which no filter looks at, says which send a receive has got.
#include <algorithm>
#include <map>

#include "simulation/world.h"

namespace weft::simulation {
namespace {

class Tags final : public Service {
public:
    using Service::Service;

    void act(Rank rank) override {
        const std::uint64_t choice = below(20);
        if (choice < 9) return send(rank, world_.any_rank());
        if (choice < 16) return receive(rank, any_filter());
        if (choice < 18) return probe(rank, any_filter());
        cancel(rank);
    }

    bool drain() override {
        for (Rank rank = 0; rank < world_.size(); rank++) {
            if (world_.worker(rank) != nullptr) probe(rank, {});
        }
        for (Receive& receive : receives_) {
            if (receive.message != nullptr) fetch(receive);
        }
        return std::ranges::all_of(sends_, [&](const auto& entry) {
            const Send& send = entry.second;
            const Operation& operation = *send.operation;
            return operation.is_done() && (send.receive != nullptr || operation.status != WEFT_OK ||
                                           !world_.is_sound(operation.rank, operation.peer));
        });
    }

    void stop() override {
        for (Receive& receive : receives_) {
            if (receive.operation == nullptr || receive.operation->is_done()) continue;
            receive.has_waited_to_the_end = true;
            world_.cancel(*receive.operation);
        }
    }

    void verify() override {
        for (const auto& [serial, send] : sends_) {
            const Operation& operation = *send.operation;
            if (!world_.is_sound(operation.rank, operation.peer)) continue;
            expect((operation.status == WEFT_OK) == (send.receive != nullptr),
                   "a message was lost, or arrived although its send had failed");
            if (send.receive == nullptr) continue;
            expect(!send.is_synchronous || send.receive->serial <= send.completed_at,
                   "a synchronous send completed ahead of its receive");
            for (const Receive& earlier : receives_) {
                if (&earlier == send.receive) break;
                expect(!should_have_taken(earlier, send), "a message was matched out of order");
            }
        }
    }

private:
    struct Receive;

    struct Send {
        Operation* operation;
        std::uint64_t tag;
        bool is_synchronous;
        std::size_t completed_at = 0;
        const Receive* receive = nullptr;
    };

    struct Receive {
        Rank rank;
        std::size_t serial;
        weft_tag_filter_t filter;
        Operation* operation = nullptr;
        weft_message_t* message = nullptr;  // that a probe has taken
        weft_tag_info_t info{};
        const Send* send = nullptr;
        bool has_waited_to_the_end = false;
    };

    static bool passes(const weft_tag_filter_t& filter, const Send& send) {
        return ((filter.tag ^ send.tag) & filter.tag_mask) == 0 &&
               ((filter.source ^ send.operation->rank) & filter.source_mask) == 0;
    }

    // For a receive that was posted ahead of the one that got the message.
    static bool should_have_taken(const Receive& receive, const Send& send) {
        if (receive.rank != send.operation->peer || !passes(receive.filter, send)) return false;
        if (receive.send == nullptr)
            return receive.has_waited_to_the_end && receive.operation->status == WEFT_ERR_CANCELED;
        return receive.send->operation->rank == send.operation->rank &&
               receive.send->operation->serial > send.operation->serial;
    }

    // More masks than have a table.
    weft_tag_filter_t any_filter() const {
        return {below(4), one_of({3U, 3U, 3U, 0U, 1U, 2U}), world_.any_rank(), one_in(3) ? 0 : UINT32_MAX};
    }

    void send(Rank rank, Rank peer) {
        weft_endpoint_t* endpoint = world_.endpoint(rank, peer);
        if (endpoint == nullptr) return;
        Operation& operation =
            world_.prepare("send", rank, peer, text_of(world_.calls(), world_.any_length()));
        Send& send = sends_[operation.serial] = {&operation, operation.serial << 32 | below(4), one_in(5)};
        operation.on_done = [&](Operation&) { send.completed_at = world_.calls(); };
        world_.start(operation, send.is_synchronous ? WEFT_OP_SYNC : 0, WEFT_OP_DEFER,
                     [&](const weft_op_params_t& params, weft_request_t** request) {
                         return weft_tag_send(endpoint, operation.cargo.buffer, operation.cargo.count,
                                              send.tag, rank, &params, request);
                     });
    }

    Operation& prepare(Receive& receive, std::size_t length) {
        receive.operation = &world_.prepare("receive", receive.rank, anybody, Cargo::blank(length));
        receive.operation->on_done = [&](Operation& operation) {
            if (operation.status != WEFT_OK && operation.status != WEFT_ERR_TRUNCATED) return;
            if (receive.send == nullptr) match(receive);
            const Operation& sent = *receive.send->operation;
            const std::size_t fitting = std::min(sent.cargo.size(), operation.cargo.size());
            expect(receive.info.length == fitting && receive.info.tag == receive.send->tag &&
                       (operation.status == WEFT_OK) == (fitting == sent.cargo.size()),
                   "a receive has a wrong length or tag");
            expect(operation.cargo.holds(text_of(sent.serial, fitting)), "a receive has wrong bytes");
        };
        return *receive.operation;
    }

    void match(Receive& receive) {
        const auto found = sends_.find(receive.info.tag >> 32);
        expect(found != sends_.end(), "a message arrived that nobody sent");
        Send& send = found->second;
        narrate("#%zu is matched", send.operation->serial);
        expect(send.receive == nullptr, "a message arrived twice");
        expect(send.operation->peer == receive.rank && passes(receive.filter, send) &&
                   receive.info.source == send.operation->rank &&
                   receive.info.message_length == send.operation->cargo.size(),
               "a message went to a receive that it does not fit");
        send.receive = &receive;
        receive.send = &send;
    }

    void receive(Rank rank, const weft_tag_filter_t& filter) {
        Receive& receive = receives_.emplace_back(Receive{rank, world_.calls() + 1, filter});
        Operation& operation = prepare(receive, std::max(world_.any_length(), world_.any_length()));
        world_.start(operation, 0, 0, [&](const weft_op_params_t& params, weft_request_t** request) {
            return weft_tag_recv(world_.worker(rank), operation.cargo.buffer, operation.cargo.count, &filter,
                                 &receive.info, &params, request);
        });
    }

    void probe(Rank rank, const weft_tag_filter_t& filter) {
        Receive probed{rank, world_.calls(), filter};
        if (const Scarcity some(world_.scarcity());
            weft_tag_probe(world_.worker(rank), &filter, &probed.info, &probed.message) != WEFT_OK)
            return;
        match(receives_.emplace_back(probed));
        if (one_in(2)) fetch(receives_.back());
    }

    void fetch(Receive& receive) {
        weft_message_t* message = std::exchange(receive.message, nullptr);
        if (world_.worker(receive.rank) == nullptr) return;
        Operation& operation =
            prepare(receive, one_in(6) ? world_.any_length() : receive.send->operation->cargo.size());
        world_.start(operation, 0, 0, [&](const weft_op_params_t& params, weft_request_t** request) {
            return weft_tag_recv_message(world_.worker(receive.rank), operation.cargo.buffer,
                                         operation.cargo.count, message, &receive.info, &params, request);
        });
        if (operation.was_refused) receive.message = message;
    }

    void cancel(Rank rank) {
        std::vector<Operation*> open;
        for (const auto& [serial, send] : sends_) open.push_back(send.operation);
        for (const Receive& receive : receives_) open.push_back(receive.operation);
        std::erase_if(
            open, [&](Operation* each) { return each == nullptr || each->rank != rank || each->is_done(); });
        if (!open.empty()) world_.cancel(*open[below(open.size())]);
    }

    std::map<std::size_t, Send> sends_;
    std::deque<Receive> receives_;
};

}  // namespace

std::unique_ptr<Service> new_tags(World& world) { return std::make_unique<Tags>(world); }

}  // namespace weft::simulation

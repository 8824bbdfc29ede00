// Rendezvous by RDMA, striped over the rails. A sender offers its buffer's keys with the announcement, and
// the receiver gets the message. Without an offer the receiver answers with its own keys, and the sender puts
// it. If neither side can register its buffer, the message is staged.
#pragma once

#include <map>

#include "base/fifo.h"
#include "protocol/request.h"
#include "wireup/wiring.h"

namespace weft::protocol::rendezvous {

class Rdma {
public:
    enum class Way : std::uint8_t { none, get, put };

    explicit Rdma(Peer& peer) : peer_(peer) {}

    static Rdma& of(Peer& peer);
    static bool suits(const Peer& peer, const Payload& payload);

    // The sender. The first is for a send that has its id, and may do nothing. The second returns false if
    // the answer's keys fit no rail; otherwise the send comes back to Peer::staged once its bytes are in
    // place.
    void offer(const Request& send) noexcept;
    bool begin_put(Request& send);

    // The receiver. After a get, the receive comes back to Peer::pulls to answer. One into GPU memory fails
    // to begin unless each rail takes that.
    CopyMethod choose(const Request& receive);
    bool begin_get(Request& receive);
    memory::AdapterKeys keys_of(const Request& receive) const;

    // Both.
    void note_keys(RequestId send, Way way, const memory::AdapterKeys& keys);
    memory::AdapterKeys take_keys(RequestId send, Way way);  // for a transfer that goes on without this class
    void conceal(const Request& request) { exposed_.erase(request.transfer.id); }

    // Returns 0 if nothing moved.
    unsigned advance();
    bool is_idle() const { return copies_.empty(); }

private:
    // Of announced sends that keep their buffers registered, and of the peer's keys that are remembered.
    static constexpr std::size_t most_offers = 128;

    struct Keys {
        RequestId send;
        Way way;
        memory::AdapterKeys keys;
    };

    struct Stripe {
        transport::Lane* lane;
        std::uint32_t key;
        std::size_t next;
        std::size_t end;
        transport::Ticket ticket;
        bool must_read_back;
        memory::Pin pin;  // of GPU memory
    };

    struct Copy {
        Request* request;
        std::uint64_t address;
        std::size_t count;
        std::array<Stripe, wireup::most_rails> stripes;
    };

    const memory::AdapterKeys* expose(const Request& request, std::size_t length, unsigned access);
    memory::Pin pin_on_gpu(memory::Adapter& adapter, memory::Range range) const;
    Keys* find(RequestId send, Way way);
    bool begin(Request& request, RequestId send, Way way);
    bool post(Copy& copy, unsigned& count);
    void finish(Request& request);

    Peer& peer_;
    std::map<RequestId, memory::Exposure> exposed_;
    std::array<Keys, 2 * most_offers> keys_{};
    std::size_t noted_ = 0;
    Fifo<Copy> copies_;
    std::size_t posted_ = 0;  // the first of those, of which the lanes have taken all
    std::byte read_back_{};
};

}  // namespace weft::protocol::rendezvous

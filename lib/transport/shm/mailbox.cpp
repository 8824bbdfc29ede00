// The handshake through /proc and the callee's mailbox.
#include "transport/shm/mailbox.h"

#include <bit>
#include <cerrno>

#include "transport/shm/interface.h"

namespace weft::transport::shm {
namespace {

enum Kind : std::uint64_t { empty, call, accepted, refused };

// One word, so that a caller cannot die with its letter half written.
struct Letter {
    Kind kind : 2;
    std::uint64_t process : 22;  // the kernel's limit
    std::uint64_t descriptor : 20;
    std::uint64_t channel : 20;
};

std::uint64_t word_of(Kind kind, const Address& address, std::uint32_t channel) {
    return std::bit_cast<std::uint64_t>(Letter{kind, static_cast<std::uint64_t>(address.process),
                                               static_cast<std::uint64_t>(address.descriptor), channel});
}

Segment open_segment(int process, int descriptor, const std::string& name) {
    Descriptor file = memory::open_shared_file(process, descriptor, name);
    if (!file) {
        throw Error(WEFT_ERR_UNREACHABLE,
                    "it has ended, or it shares neither a network namespace nor /proc with this process; "
                    "let the containers share one of them");
    }
    Segment segment(std::move(file));
    segment.bell = open_bell(process, segment.header().bell);
    return segment;
}

// Opened before the segment, which then proves that the pidfd is of the segment's owner.
Descriptor sign_of_life(int process) {
    Descriptor sign = open_process(process);
    if (!sign && errno != ESRCH && errno != EINVAL) throw system_error("watch a peer's process");
    return sign;
}

class MailboxCall final : public Handshake {
public:
    MailboxCall(Interface& interface, Lane& to, const Address& address)
        : Handshake(&to), interface_(interface) {
        Descriptor process = sign_of_life(address.process);
        callee_.emplace(open_segment(address.process, address.descriptor, name_for(to.worker)));
        interface.watch(to, address.process, std::move(process));
    }

    ~MailboxCall() override {
        if (slot_ != nullptr) slot_->store(0, std::memory_order_relaxed);
    }

    State advance() override {
        if (slot_ == nullptr) post();
        // Pairs with answer_mailbox.
        const auto letter =
            std::bit_cast<Letter>(slot_ != nullptr ? slot_->load(std::memory_order_acquire) : 0UL);
        if (letter.kind == refused) {
            throw Error(WEFT_ERR_UNREACHABLE,
                        "it refused this worker's token, or cannot open its /proc/PID/fd");
        }
        if (letter.kind == accepted) {
            Lane* admitted = interface_.admit(*callee_, letter.channel);
            if (admitted == nullptr) return State::blocked;
            interface_.open_for_sending(*admitted);
            return State::done;
        }
        if (callee_->header().closed.load(std::memory_order_relaxed)) {
            throw Error(WEFT_ERR_PEER_CLOSED, "it destroyed its worker");
        }
        return State::blocked;
    }

private:
    void post() {
        const std::uint64_t word = word_of(call, interface_.segment().owner().address, lane->number());
        for (std::atomic<std::uint64_t>& slot : callee_->header().mailbox) {
            std::uint64_t expected = 0;
            // Pairs with answer_mailbox.
            if (!slot.compare_exchange_strong(expected, word, std::memory_order_release)) continue;
            slot_ = &slot;
            return callee_->ring_doorbell(Doorbell::mailbox_bit);
        }
    }

    Interface& interface_;
    std::optional<Segment> callee_;
    std::atomic<std::uint64_t>* slot_ = nullptr;
};

// Returns the answer, which is `empty` if the call has to wait.
std::uint64_t take_call(Interface& interface, Letter letter) {
    try {
        Descriptor process = sign_of_life(letter.process);
        Segment caller = open_segment(letter.process, letter.descriptor, "weft-");
        Lane* lane = interface.admit(caller, letter.channel);
        if (lane == nullptr) return empty;
        interface.watch(*lane, letter.process, std::move(process));
        interface.open_for_sending(*lane);
        return word_of(accepted, {}, lane->number());
    } catch (const Error& error) {
        interface.surroundings().log.write(LogLevel::warn, "refused process %d: %s",
                                           static_cast<int>(letter.process), error.what());
        return word_of(refused, {}, 0);
    }
}

}  // namespace

std::unique_ptr<Handshake> call_mailbox(Interface& interface, Lane& lane, const Address& address) {
    return std::make_unique<MailboxCall>(interface, lane, address);
}

bool answer_mailbox(Interface& interface) {
    bool answered_all = true;
    for (std::atomic<std::uint64_t>& slot : interface.segment().header().mailbox) {
        // Both pair with MailboxCall.
        std::uint64_t word = slot.load(std::memory_order_acquire);
        if (std::bit_cast<Letter>(word).kind != call) continue;
        if (const std::uint64_t answer = take_call(interface, std::bit_cast<Letter>(word)); answer != empty)
            slot.compare_exchange_strong(word, answer, std::memory_order_release);
        else
            answered_all = false;
    }
    return answered_all;
}

}  // namespace weft::transport::shm

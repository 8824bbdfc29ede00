// What the transports read: TCP's handshake and frames, and the records in shared memory.
#include <sys/socket.h>

#include <numeric>

#include "fuzz/targets.h"
#include "transport/shm/interface.h"
#include "transport/shm/transport.h"
#include "transport/tcp/call.h"
#include "transport/tcp/input.h"
#include "transport/tcp/transport.h"

namespace weft::fuzz {
namespace {

using transport::Header;
using transport::Then;

// Reads each payload whole. A header says what its handler answers, and odd ids are divisible.
class Reader final : public transport::Sink {
public:
    Reader() {
        handlers.fill([](void* owner, Header header, const std::byte* payload, std::size_t size) {
            auto& self = *static_cast<Reader*>(owner);
            const bool is_placed = payload == self.room_.data();
            self.copy_.assign(payload, payload + size);
            self.stalls_ = !self.stalls_ && !is_placed && (header.extra & 2) != 0;
            return self.stalls_ ? Then::again : (header.extra & 1) != 0 ? Then::pause : Then::go_on;
        });
        for (std::size_t id = 1; id < placers.size(); id += 2) {
            placers[id] = [](void* owner, Header header, std::size_t size) -> std::byte* {
                if ((header.extra & 4) != 0) return nullptr;
                return (static_cast<Reader*>(owner)->room_ = std::vector<std::byte>(size)).data();
            };
        }
    }

    void* lane_opened(transport::Lane& /*lane*/, const transport::Device& /*device*/,
                      std::uint64_t /*worker*/) override {
        return this;
    }
    void lane_ready(void* /*owner*/, transport::Lane& /*lane*/) noexcept override { ready++; }
    void lane_ended(void* /*owner*/, transport::Lane& /*lane*/,
                    const transport::Ending& /*ending*/) noexcept override {}
    void expect_work() noexcept override {}

    unsigned ready = 0;

private:
    std::vector<std::byte> copy_;
    std::vector<std::byte> room_;
    bool stalls_ = false;
};

// An interface with an identity that a sample can know. A worker lends it the rest.
class Side {
public:
    Side(const transport::Transport& transport, std::uint64_t worker) : identity{1, worker, {2, 3}} {
        const transport::Surroundings& lent = lender().station.surroundings;
        for (const transport::Device& device : lender().context.inventory.devices) {
            if (device.transport != &transport) continue;
            interface = transport.open(device, {lent.settings, lent.log, lent.topology, lent.events,
                                                lent.backstop, identity, reader, false});
        }
    }

    void progress() const {
        lender().events.dispatch();
        interface->progress();
    }

    const transport::Identity identity;
    Reader reader;
    std::unique_ptr<transport::Interface> interface;

private:
    static protocol::Worker& lender() {
        static const Node node("WEFT_NET_DEVICES=lo");
        return node.inside();
    }
};

std::string note_of(const Note& note) {
    return bytes_of(NoteHeader::of(note))
        .append(reinterpret_cast<const char*>(note.body.data()), note.body.size());
}

// The first byte says how many are written at a time.
void write_in_pieces(int socket, Input input, const std::function<void()>& read) {
    const std::size_t first = take<std::uint8_t>(input);
    for (std::size_t piece = 1 + first * first; !input.empty(); piece += piece / 4 + 1) {
        const Input part = input.substr(0, piece);
        input.remove_prefix(std::max<ssize_t>(send(socket, part.data(), part.size(), MSG_NOSIGNAL), 1));
        read();
    }
    for (int more = 0; more < 4; more++) read();
}

// The same bytes go to a callee and to a caller.
void take_handshake(Input input) {
    const Side side(transport::tcp::transport, 7);
    auto location =
        transport::tcp::Location::read(side.interface->address()).value_or(transport::tcp::Location());
    const SocketAddress port = location.version_4.address();
    const Descriptor caller(socket(AF_INET, SOCK_STREAM, 0), "create a socket");
    if (connect(caller.get(), port.get(), port.length()) != 0) fail("the interface does not listen");

    const Descriptor listener = listen_at({location.version_4.ip, 0});
    location.version_4.port = SocketAddress::local_end_of(listener.get()).port();
    side.interface->connect({1, 8, {}}, location.bytes(), 0);
    const Descriptor callee = accept_caller(listener.get());

    for (const int socket : {caller.get(), callee.get()}) {
        const linger leaves_no_trace{1, 0};
        setsockopt(socket, SOL_SOCKET, SO_LINGER, &leaves_no_trace, sizeof leaves_no_trace);
        write_in_pieces(socket, input, [&] { side.progress(); });
    }
}

Samples sample_handshakes() {
    using namespace transport::tcp;
    const std::string frame = bytes_of(Frame{1, 0, 2, 0, 3}) + "abc";
    return {"\xff" + note_of(Note::of(Note::introduction, Introduction{{2, 3}, 8, 0, 0, 2000})) + frame,
            "\x02" + note_of(Note::of(Note::greeting, Greeting{8})) +
                note_of(Note::of(Note::admission, Admission{2000})) + frame};
}

void take_frames(Input input) {
    std::array ends{-1, -1};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) != 0)
        fail("there is no socket pair");
    const Descriptor near(ends[0]);
    const Descriptor far(ends[1]);
    BufferCache cache;
    Reader reader;
    transport::tcp::Input frames(cache);
    try {
        write_in_pieces(far.get(), input, [&] { frames.receive(near.get(), reader, &reader); });
    } catch (const Error&) {
    }
}

Samples sample_frames() {
    using transport::tcp::Frame;
    const std::string longest = bytes_of(Frame{0, 0, 2, 3, 16 * KiB}) + std::string(16 * KiB + 6, 'x');
    return {"\x01" + bytes_of(Frame{1, 0, 2, 0, 3}) + "abc" + bytes_of(Frame{0, 0, 0, 0, Frame::goodbye}),
            "\x10" + bytes_of(Frame{0, 0, 1, 1, 20'000}) + std::string(20'002, 'x'),
            "\xff" + longest + longest + longest + longest + longest};
}

// Each step overwrites some bytes of the writer's channel, sends a true message, or polls.
void take_records(Input input) {
    using namespace transport::shm;
    const Side writer(transport::shm::transport, getpid() * 2);
    const Side reader(transport::shm::transport, getpid() * 2 + 1);
    transport::Lane& lane = writer.interface->connect(reader.identity, reader.interface->address(), 0);
    while (reader.reader.ready == 0) reader.progress();
    writer.progress();
    const MappedChannel channel = static_cast<Interface&>(*writer.interface).segment().map_channel(0);
    while (!input.empty()) {
        const auto [choice, length, place] = take<std::array<std::uint16_t, 3>>(input);
        if (choice % 3 == 0) {
            const std::size_t offset = place % sizeof(Channel);
            input.remove_prefix(input.copy(reinterpret_cast<char*>(&*channel) + offset,
                                           std::min<std::size_t>(length % 64, sizeof(Channel) - offset)));
            // A close has to wait for a living peer that says that it is writing.
            channel->writing = false;
        } else if (choice % 3 == 1) {
            const std::span<std::byte> room = lane.reserve(1 + length % block_size);
            if (!room.empty()) lane.commit(place % transport::message_ids, {0, choice}, room.size());
        } else {
            reader.progress();
        }
    }
    reader.progress();
}

Samples sample_records() {
    using Step = std::array<std::uint16_t, 3>;
    constexpr std::uint16_t first_record = offsetof(transport::shm::Channel, ring.records);
    return {bytes_of(Step{1, 5000, 1}) + bytes_of(Step{0, 4, first_record + 16}) + "abcd" + bytes_of(Step{2}),
            bytes_of(Step{0, 4, first_record}) + bytes_of(transport::Mark{0x80, 1, 0, 100})};
}

}  // namespace

const Target handshake{take_handshake, sample_handshakes};
const Target frames{take_frames, sample_frames};
const Target records{take_records, sample_records};

}  // namespace weft::fuzz

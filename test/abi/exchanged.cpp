// Everything that one process gives to another, for test/abi/describe to find in the debug information. It is
// never linked.
// NOLINTBEGIN(bugprone-suspicious-include): these keep their formats to themselves
#include "base/conversation.cpp"
#include "protocol/raw/address.cpp"
#include "transport/shm/mailbox.cpp"
#include "transport/shm/socket.cpp"
#include "wireup/address.cpp"
// NOLINTEND(bugprone-suspicious-include)
#include "memory/block_index.h"
#include "protocol/raw/wire.h"
#include "protocol/rma/wire.h"
#include "transport/tcp/frame.h"
#include "transport/tcp/handshake.h"
#include "transport/tcp/location.h"
#include "transport/verbs/location.h"
#include "transport/verbs/rc/ring.h"
#include "transport/verbs/wire.h"

namespace {

using namespace weft;
namespace shm = transport::shm;
namespace tcp = transport::tcp;
namespace verbs = transport::verbs;
namespace wire = protocol::wire;

enum class Versions {
    worker = wireup::wire_version,
    interface = protocol::raw::version,
    shared_memory = shm::layout_version,
    verbs_location = verbs::Location::this_version,
    note = note_version,
    key = memory::Voucher::this_version,
};

// Values with a meaning that no layout shows.
enum class Encodings : std::uint64_t {
    address_magic = std::bit_cast<std::uint32_t>(wireup::address_magic),
    interface_magic = std::bit_cast<std::uint32_t>(protocol::raw::interface_magic),
    note_magic = std::bit_cast<std::uint32_t>(weft::note_magic),
    sample_label = wire::Label::of(1, 2).bits,
    whole_bit = wire::Label::whole_bit,
    scattered = wire::Announce::scattered,
    on_gpu = wire::Announce::on_gpu,
    packet_message = protocol::raw::packet_message,
    fence_message = protocol::raw::fence_message,
    packet_ids = protocol::raw::packet_ids,
};

struct Exchanged {
    Versions versions;
    Encodings encodings;

    wireup::AddressHeader worker_address;
    wireup::EntryHeader entry;
    protocol::raw::AddressHeader interface_address;
    NoteHeader note;
    memory::PackedKey key;
    memory::Right rights;

    wire::Id id;
    wire::Fragment fragment;
    wire::EagerStart eager_start;
    wire::Announce announce;
    memory::PlacedBlock block;
    memory::AdapterKeys offer;
    wire::GpuHandle gpu_handle;
    wire::Share share;
    wire::Pushed pushed;
    wire::Answer answer;
    wire::Destination destination;
    wire::Written written;
    wire::Revoke revoke;
    wire::Get get;
    wire::Update update;

    shm::Greeting shm_greeting;
    shm::Letter letter;
    shm::PoolReference pool_reference;
    shm::SegmentHeader* segment;
    shm::Channel* channel;

    tcp::Location tcp_location;
    tcp::Greeting tcp_greeting;
    tcp::Introduction introduction;
    tcp::Admission admission;
    tcp::Frame tcp_frame;

    verbs::Location verbs_location;
    verbs::Datagram datagram;
    verbs::Card card;
    verbs::Frame verbs_frame;
    verbs::Frame::Notice notice;
    verbs::PolledRing::Trailer trailer;
};

[[gnu::used]] Exchanged* use_exchanged;

}  // namespace

// Takes a peer's accesses to the link's target, and its replies to the link's origin. Any thread may do that.
#include "protocol/raw/interface.h"

namespace weft::protocol::raw {
namespace {

using transport::Header;
using transport::Then;

Link& link_of(void* owner) { return *static_cast<Link*>(owner); }

// On a network, replies wait for the end of the poll, so that a batch gets one back.
template <wire::Id message>
Then on_access(void* owner, Header header, const std::byte* payload, std::size_t size) {
    Link& link = link_of(owner);
    link.target.serve<message>(link.is_open && !link.interface.device.is_network ? link.wire : nullptr,
                               header, payload, size);
    if (link.target.has_replies()) link.interface.links.watch(link);
    return Then::go_on;
}

template <wire::Id message>
Then on_reply(void* owner, Header header, const std::byte* payload, std::size_t size) {
    Origin& origin = link_of(owner).origin;
    if constexpr (message == wire::rma_ack) origin.on_ack(header.word);
    if constexpr (message == wire::rma_result) origin.on_result(payload, size);
    if constexpr (message == wire::rma_failed) origin.on_failed();
    if constexpr (message == wire::rma_refused) origin.on_refused(header.word);
    // The caller is waiting for the last one.
    return origin.has_confirmed(origin.latest()) ? Then::pause : Then::go_on;
}

// The next progress delivers what is set aside before it polls.
Then on_fence(void* owner, Header header, const std::byte* /*payload*/, std::size_t /*size*/) {
    return link_of(owner).has_aside_before(epoch_of(header)) ? Then::again : Then::go_on;
}

}  // namespace

void Interface::install_access_handlers() {
    handlers[fence_message] = on_fence;
    handlers[wire::rma_put] = on_access<wire::rma_put>;
    handlers[wire::rma_put_piece] = on_access<wire::rma_put_piece>;
    handlers[wire::rma_get] = on_access<wire::rma_get>;
    handlers[wire::rma_update] = on_access<wire::rma_update>;
    handlers[wire::rma_ask] = on_access<wire::rma_ask>;
    handlers[wire::rma_ack] = on_reply<wire::rma_ack>;
    handlers[wire::rma_result] = on_reply<wire::rma_result>;
    handlers[wire::rma_failed] = on_reply<wire::rma_failed>;
    handlers[wire::rma_refused] = on_reply<wire::rma_refused>;
    placers[wire::rma_put_piece] = [](void* owner, Header header, std::size_t size) {
        return link_of(owner).target.place(header, size);
    };
    placers[wire::rma_result] = [](void* owner, Header /*header*/, std::size_t size) {
        return link_of(owner).origin.place_result(size);
    };
}

}  // namespace weft::protocol::raw

// Creating, connecting and closing endpoints.
#include "protocol/endpoint.h"

#include <cinttypes>

#include "base/text.h"
#include "protocol/worker.h"

namespace weft::protocol {

std::string name_of_worker(std::uint64_t worker) { return format("worker %016" PRIx64, worker); }

Endpoint::Endpoint(Worker& owner, transport::Bytes address, const char* name)
    : ListNode(),
      worker(owner),
      address_(address),
      name_(name != nullptr ? name : ""),
      device_(wireup::select_device(owner.context.transports, owner.context.devices, owner.identity, address_,
                                    name_.empty() ? name_of_worker(address_.identity().worker) : name_)) {
    owner.endpoints.push_back(*this);
}

Peer& Endpoint::connect() {
    if (peer_ == nullptr) {
        Peer& peer = worker.connect(device_, address_);
        if (!name_.empty()) peer.name = std::move(name_);
        peer_ = &peer;
        worker.context.log.write(LogLevel::info, "%s: messages over %s/%s", peer.name.c_str(),
                                 peer.device.transport->name, peer.device.name.c_str());
    }
    return *peer_;
}

void Endpoint::complete_send(Request& send, Status result) {
    worker.requests.complete(send, result);
    if (--sends_ != 0 || closing_ == nullptr) return;
    worker.requests.complete(*closing_);
    delete this;
}

Status Endpoint::close(const weft_op_params_t& params, Request** request) {
    if (sends_ == 0) {
        delete this;
        return WEFT_OK;
    }
    if ((params.flags & WEFT_OP_IMMEDIATE) != 0) return report(WEFT_ERR_WOULD_BLOCK);
    closing_ = &worker.requests.start(params, Stage::closing, request == nullptr);
    if (request != nullptr) *request = closing_;
    return WEFT_IN_PROGRESS;
}

}  // namespace weft::protocol

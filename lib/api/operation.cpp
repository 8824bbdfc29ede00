// The rare cases of an operation: datatypes, GPU memory, and a success that has to come as a completion.
#include "api/operation.h"

namespace weft::api {

protocol::Payload read_vector(const weft_iov_t* vector, std::size_t count) {
    const std::span entries = read_entries(vector, count);
    std::size_t length = 0;
    for (const weft_iov_t& entry : entries) {
        require(entry.base != nullptr || entry.length == 0,
                "an entry of the vector has a length, but no base");
        require(!__builtin_add_overflow(length, entry.length, &length),
                "the vector's lengths overflow size_t");
    }
    if (count == 1) return {entries[0].base, length};
    return {entries, length};
}

protocol::Payload read_datatype(const void* buffer, std::size_t count, const weft_datatype_t* given,
                                Direction direction) {
    const weft_datatype_t datatype = read(given);
    switch (datatype.kind) {
    case WEFT_DATATYPE_CONTIGUOUS: return read_bytes(buffer, count);
    case WEFT_DATATYPE_IOV: return read_vector(static_cast<const weft_iov_t*>(buffer), count);
    case WEFT_DATATYPE_GENERIC:
        if (direction == Direction::send) {
            require(datatype.pack != nullptr, "sending a generic datatype needs its pack callback");
            return {buffer, count, datatype.pack};
        }
        require(datatype.unpack != nullptr, "receiving a generic datatype needs its unpack callback");
        return {buffer, count, datatype.unpack};
    default: throw Error(WEFT_ERR_UNSUPPORTED, "datatype->kind is unknown; use one of WEFT_DATATYPE_*");
    }
}

// A vector may mix kinds of memory, since a GPU copies them all.
void locate(memory::Gpus& gpus, protocol::Payload& payload, std::uint64_t flags) {
    require(flags == 0 || std::has_single_bit(flags), "the flags name two kinds of memory; pass one");
    require(flags == 0 || !payload.is_generic(),
            "the callbacks of a generic datatype do their own copying; name no kind of memory");
    if (payload.is_generic() || payload.length() == 0) return;

    protocol::Payload cursor = payload;
    memory::Allocation found;
    for (std::size_t offset = 0; offset < payload.length() && found.type == memory::Type::host;) {
        const std::span<std::byte> run = cursor.run_at(offset, payload.length() - offset);
        found = gpus.look_up(run.data());
        offset += run.size();
    }
    const auto named = static_cast<memory::Type>(flags / WEFT_OP_HOST_MEMORY);
    require(flags == 0 || found.type == named,
            "the buffer is not the kind of memory that the flags name; leave the kind to weft");
    if (memory::Gpu* gpu = memory::Gpus::copier_of(found)) payload.move_to(*gpu);
}

// A request is put by first, since an operation that is done cannot be undone for want of memory.
Status operate_with_completion(protocol::Worker& worker, const weft_op_params_t& params,
                               protocol::Request** slot, const std::function<Status()>& start) {
    protocol::Requests& requests = worker.requests;
    protocol::Request& spare = requests.start({}, protocol::Stage::finished, true);
    const Status status = guarded(start);
    requests.release(spare);
    if (status != WEFT_OK) return status;
    protocol::Request& done = requests.start(params, protocol::Stage::finished, slot == nullptr);
    if (slot != nullptr) *slot = &done;
    requests.complete(done);
    worker.wakeup.note_work();
    return WEFT_IN_PROGRESS;
}

}  // namespace weft::api

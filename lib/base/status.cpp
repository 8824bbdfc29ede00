// The words for each status, and each thread's last error.
#include "base/status.h"

#include <array>
#include <cerrno>
#include <system_error>

#include "base/text.h"

namespace weft {
namespace {

struct Wording {
    const char* name;
    const char* sentence = name;
};

Wording wording_of(Status status) {
    switch (status) {
    case WEFT_OK: return {"success"};
    case WEFT_IN_PROGRESS: return {"in progress"};
    case WEFT_NONE: return {"nothing found"};
    case WEFT_ERR_INVALID_ARGUMENT: return {"invalid argument"};
    case WEFT_ERR_UNSUPPORTED: return {"not supported by this release"};
    case WEFT_ERR_SETTING: return {"invalid setting"};
    case WEFT_ERR_NO_MEMORY:
        return {"out of memory",
                "out of memory; free some, raise ulimit -v, or lower WEFT_UNEXPECTED_BUDGET"};
    case WEFT_ERR_LIMIT: return {"process limit reached"};
    case WEFT_ERR_SYSTEM: return {"system call failed"};
    case WEFT_ERR_UNREACHABLE: return {"peer unreachable"};
    case WEFT_ERR_PEER_CLOSED: return {"peer closed"};
    case WEFT_ERR_PEER_FAILED: return {"peer failed"};
    case WEFT_ERR_PROTOCOL: return {"invalid data from peer"};
    case WEFT_ERR_TRUNCATED:
        return {"message truncated",
                "the message is longer than the receive buffer; post a larger one, or probe for the length"};
    case WEFT_ERR_CANCELED:
        return {
            "canceled",
            "the operation was canceled by weft_request_cancel, weft_endpoint_close or weft_worker_destroy"};
    case WEFT_ERR_DATATYPE:
        return {"datatype callback failed",
                "the sender's pack callback or the receiver's unpack callback failed; each must return "
                "WEFT_OK, and pack must produce at least one byte. With GPU memory a copy failed, and that "
                "side's log has the driver's reason"};
    case WEFT_ERR_WOULD_BLOCK:
        return {"would block", "the operation cannot finish now; repeat it without WEFT_OP_IMMEDIATE"};
    case WEFT_ERR_REJECTED: return {"rejected by the server"};
    case WEFT_ERR_ADDRESS: return {"socket address unavailable"};
    case WEFT_ERR_NO_HANDLER:
        return {"no handler",
                "the receiver has no handler for the message's id; it must call weft_am_set_handler first"};
    case WEFT_ERR_NO_RESOURCE:
        return {
            "no resource",
            "the lane cannot take the message now; make progress and try again, or use weft_lane_enqueue"};
    case WEFT_ERR_ACCESS:
        return {
            "access refused",
            "the target refused an access, since it has no such region; keep a region until its peers have "
            "flushed, and use a key only with endpoints to the context that packed it"};
    }
    return {"unknown status"};
}

// Fixed in size, so that reporting works without memory and a thread has nothing to destroy.
thread_local std::array<char, 1024> last_sentence;

}  // namespace

std::string text_of_errno(int number) { return std::generic_category().message(number); }

Error system_error(const char* action) {
    const int number = errno;
    const std::string cause = format("cannot %s: %s", action, text_of_errno(number).c_str());
    switch (number) {
    case EMFILE: return {WEFT_ERR_LIMIT, cause + "; raise ulimit -n"};
    case ENFILE: return {WEFT_ERR_LIMIT, cause + "; raise the sysctl fs.file-max"};
    case EFBIG: return {WEFT_ERR_LIMIT, cause + "; raise ulimit -f"};
    case EAGAIN: return {WEFT_ERR_LIMIT, cause + "; raise ulimit -u or ulimit -v"};
    case ENOSPC: return {WEFT_ERR_LIMIT, cause + "; raise the sysctl fs.epoll.max_user_watches"};
    case ENOBUFS:
    case ENOMEM: return {WEFT_ERR_NO_MEMORY, cause + "; free some, or raise ulimit -v or vm.max_map_count"};
    default: return {WEFT_ERR_SYSTEM, cause + "; check that no seccomp or security policy forbids it"};
    }
}

const char* name_of(Status status) { return wording_of(status).name; }

Status report(Status status) noexcept { return report(status, wording_of(status).sentence); }

Status report(Status status, std::string_view sentence) noexcept {
    last_sentence[sentence.copy(last_sentence.data(), last_sentence.size() - 1)] = '\0';
    return status;
}

Status report_current_exception() noexcept {
    try {
        throw;
    } catch (const Error& error) {
        return report(error.status(), error.what());
    } catch (const std::bad_alloc&) {
        return report(WEFT_ERR_NO_MEMORY);
    } catch (const std::exception& error) {
        return report(WEFT_ERR_SYSTEM, error.what());
    }
}

const char* last_error() { return last_sentence.data(); }

}  // namespace weft

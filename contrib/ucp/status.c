/* Statuses in UCX's terms, and the lines that say what they cannot. */
#include <inttypes.h>
#include <stdarg.h>

#include "layer.h"

ucs_status_t refuse(ucs_status_t status, const char* format, ...) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static char previous[1024];
    char line[sizeof previous];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    pthread_mutex_lock(&lock);
    if (strcmp(line, previous) != 0) (void)fprintf(stderr, "weft: %s\n", line);
    memcpy(previous, line, sizeof line);
    pthread_mutex_unlock(&lock);
    return status;
}

ucs_status_t lacks(const char* what) {
    return refuse(UCS_ERR_UNSUPPORTED, "its libucp lacks %s; see weft-ucp(7)", what);
}

ucs_status_t only_known(uint64_t bits, uint64_t known, const char* what) {
    char text[128];
    if ((bits & ~known) == 0) return UCS_OK;
    (void)snprintf(text, sizeof text, "bit %d of %s", __builtin_ctzll(bits & ~known), what);
    return lacks(text);
}

static ucs_status_t with_cause(weft_status_t status) {
    switch (status) {
    case WEFT_ERR_INVALID_ARGUMENT:
    case WEFT_ERR_SETTING: return UCS_ERR_INVALID_PARAM;
    case WEFT_ERR_UNSUPPORTED: return UCS_ERR_UNSUPPORTED;
    case WEFT_ERR_NO_MEMORY: return UCS_ERR_NO_MEMORY;
    case WEFT_ERR_LIMIT: return UCS_ERR_EXCEEDS_LIMIT;
    case WEFT_ERR_UNREACHABLE: return UCS_ERR_UNREACHABLE;
    case WEFT_ERR_PEER_FAILED: return UCS_ERR_CONNECTION_RESET;
    case WEFT_ERR_ADDRESS: return UCS_ERR_BUSY;
    case WEFT_ERR_NO_HANDLER: return UCS_ERR_NO_ELEM;
    case WEFT_ERR_ACCESS: return UCS_ERR_INVALID_ADDR;
    default: return UCS_ERR_IO_ERROR;
    }
}

ucs_status_t translate_error(weft_status_t status) {
    switch (status) {
    case WEFT_ERR_TRUNCATED: return UCS_ERR_MESSAGE_TRUNCATED;
    case WEFT_ERR_CANCELED: return UCS_ERR_CANCELED;
    case WEFT_ERR_WOULD_BLOCK: return UCS_ERR_NO_RESOURCE;
    case WEFT_ERR_REJECTED: return UCS_ERR_REJECTED;
    case WEFT_ERR_PEER_CLOSED: return UCS_ERR_CONNECTION_RESET;
    default: return refuse(with_cause(status), "%s", weft_last_error());
    }
}

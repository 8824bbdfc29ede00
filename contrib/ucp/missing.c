/* The functions that the layer lacks. A program that names one still loads. They take any arguments, so this
 * file sees none of UCP's declarations. */
#include <ucs/type/status.h>

#include <stddef.h>
#include <stdint.h>

ucs_status_t lacks(const char* what);

#define MISSING(type, name, result)                          \
    __attribute__((visibility("default"))) type name(void) { \
        const ucs_status_t status = lacks(#name);            \
        (void)status;                                        \
        return result;                                       \
    }
#define WITH_STATUS(name) MISSING(ucs_status_t, name, status)
#define WITH_ZERO(name) MISSING(uintptr_t, name, 0)

MISSING(ucs_status_ptr_t, ucp_ep_modify_nb, UCS_STATUS_PTR(status))
WITH_STATUS(ucp_device_counter_init)
WITH_STATUS(ucp_device_local_mem_list_create)
WITH_STATUS(ucp_device_remote_mem_list_create)
WITH_STATUS(ucp_dt_query)
WITH_STATUS(ucp_ep_evaluate_perf)
WITH_STATUS(ucp_memh_pack)
WITH_ZERO(ucp_device_counter_read)
WITH_ZERO(ucp_device_get_mem_list_length)
WITH_ZERO(ucp_device_mem_list_release)
WITH_ZERO(ucp_mem_print_info)
WITH_ZERO(ucp_memh_buffer_release)
WITH_ZERO(ucp_request_alloc)

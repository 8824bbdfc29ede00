/* A port name holds about 115 bytes, too few for a worker's address. So it leads to a door: a listener, which
 * a process opens when it first spawns, connects or opens a port. Its socket only swaps the addresses. */
#include "weft_netmod.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

static weft_listener_t* listener;
static MPIDI_WEFT_card_t* door_card;

/* The endpoint only has to stay open, until the worker's end: this process has a route of its own back. */
static void admit(void* unused, weft_caller_t* caller) {
    (void)unused;
    weft_endpoint_t* endpoint = NULL;
    weft_caller_accept(caller, MPIDI_WEFT_worker(0), NULL, &endpoint);
}

static bool carries_tcp(const char* interface) {
    weft_device_info_t device = {.size = sizeof device};
    for (size_t i = 0; weft_context_query_device(MPIDI_WEFT_state.context, i, &device) == WEFT_OK; i++) {
        if (strcmp(device.transport, "tcp") == 0 && strcmp(device.name, interface) == 0) return true;
    }
    return false;
}

/* 0 if other hosts cannot use it. */
static int merit(const struct ifaddrs* interface) {
    const struct sockaddr* address = interface->ifa_addr;
    if (address == NULL || (interface->ifa_flags & IFF_LOOPBACK) != 0 || !carries_tcp(interface->ifa_name))
        return 0;
    if (address->sa_family == AF_INET) return 2;
    return address->sa_family == AF_INET6 &&
           !IN6_IS_ADDR_LINKLOCAL(&((struct sockaddr_in6*)address)->sin6_addr);
}

/* On the first network that weft may use, or else on loopback. */
static weft_status_t listen_for_callers(void) {
    const struct sockaddr_in loopback = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    const struct sockaddr* address = (const struct sockaddr*)&loopback;
    struct ifaddrs* interfaces = NULL;
    int best = 0;
    if (getifaddrs(&interfaces) != 0) interfaces = NULL;
    for (const struct ifaddrs* interface = interfaces; interface != NULL; interface = interface->ifa_next) {
        if (merit(interface) <= best) continue;
        best = merit(interface);
        address = interface->ifa_addr;
    }
    const size_t length =
        address->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    const weft_listener_params_t params = {.size = sizeof params, .on_caller = admit};
    const weft_status_t status =
        weft_listener_create(MPIDI_WEFT_worker(0), address, length, &params, &listener);
    freeifaddrs(interfaces);
    return status;
}

int MPIDI_WEFT_open_door(const MPIDI_WEFT_card_t** card) {
    if (door_card == NULL) {
        const struct sockaddr* address = NULL;
        size_t length = 0;
        weft_status_t status = listener == NULL ? listen_for_callers() : WEFT_OK;
        if (status == WEFT_OK) status = weft_listener_address(listener, &address, &length);
        if (status != WEFT_OK) return MPIDI_WEFT_error(status);
        door_card = MPIDI_WEFT_new_card(MPIDI_WEFT_state.id, true, address, length);
    }
    *card = door_card;
    return door_card != NULL ? MPI_SUCCESS : MPIDI_WEFT_no_memory();
}

void MPIDI_WEFT_close_door(void) {
    weft_listener_destroy(listener);
    MPL_free(door_card);
    listener = NULL;
    door_card = NULL;
}

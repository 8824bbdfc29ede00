/* Sets up an interface and a lane for the tests of weft/transport.h, on the device that the user names. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "run.h"

const char* const perftest_layouts[LAYOUTS] = {"short", "bcopy", "zcopy"};

static bool find_device(Run* run, size_t* index) {
    const Parameters* given = &run->parameters;
    char choices[REASON_SIZE] = "";
    weft_device_info_t device = {.size = sizeof device};
    for (*index = 0; weft_context_query_device(run->context, *index, &device) == WEFT_OK; ++*index) {
        if (strcmp(device.transport, given->transport) == 0 && strcmp(device.name, given->device) == 0)
            return true;
        const size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "\n  -x %s -d %s", device.transport,
                       device.name);
    }
    if (given->transport[0] == '\0' || given->device[0] == '\0')
        return run_fail(run, "%s needs a transport and a device, one of:%s", given->test, choices);
    return run_fail(run, "there is no device %s/%s; use one of:%s", given->transport, given->device, choices);
}

static bool check_range(Run* run, const char* what, uint64_t value, uint64_t least, uint64_t most) {
    const Parameters* given = &run->parameters;
    if (value >= least && value <= most) return true;
    return run_fail(run, "a %s %s on %s/%s has at %s %" PRIu64 " bytes, not %" PRIu64,
                    perftest_layouts[given->layout], what, given->transport, given->device,
                    value < least ? "least" : "most", value < least ? least : most, value);
}

/* The size includes the header. What a zero-copy header has beyond a lane's 8 bytes is the prefix. */
static bool check_limits(Run* run) {
    const Parameters* given = &run->parameters;
    weft_interface_info_t info = {.size = sizeof info};
    if (!run_check(run, weft_interface_query(run->interface, &info))) return false;
    const uint64_t payloads[LAYOUTS] = {info.max_short, info.max_buffered, info.max_zero_copy};
    const uint64_t prefixes[LAYOUTS] = {0, info.max_buffered, info.max_prefix};
    const uint64_t payload = payloads[given->layout];
    /* A transport without a limit may give the largest size_t. */
    const uint64_t largest = payload > UINT64_MAX - LANE_HEADER ? payload : LANE_HEADER + payload;
    if (given->window == 0) return run_fail(run, "the flow-control window has at least 1 message");
    return check_range(run, "header", given->header, LANE_HEADER, LANE_HEADER + prefixes[given->layout]) &&
           check_range(run, "message", given->size, given->header, largest);
}

static void open_interface(Run* run, const void** address, size_t* length) {
    const weft_interface_params_t params = {.size = sizeof params, .flags = WEFT_INTERFACE_NO_WAKEUP};
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = run};
    size_t device = 0;
    if (!find_device(run, &device) ||
        !run_check(run, weft_interface_open(run->context, device, &params, &run->interface)) ||
        !check_limits(run))
        return;
    run_check(run, weft_interface_set_handler(run->interface, MESSAGE_ID, transport_on_packet, &handler));
    run_check(run, weft_interface_address(run->interface, address, length));
    if (run->parameters.defer && run->test->pattern == STREAMING && run->is_client)
        run->send_flags = WEFT_SEND_MORE;
}

static void connect_lane(Run* run, const void* address, size_t length) {
    const weft_lane_params_t params = {.size = sizeof params, .on_error = run_on_error, .user_data = run};
    run_check(run, weft_lane_connect(run->interface, address, length, &params, &run->lane));
}

static void progress(void* run) { weft_interface_progress(((Run*)run)->interface); }

static void close_interface(Run* run) {
    if (run->interface != NULL) weft_interface_close(run->interface);
}

const Level transport_level = {.default_header = LANE_HEADER,
                               .open = open_interface,
                               .connect = connect_lane,
                               .progress = progress,
                               .round = transport_round,
                               .close = close_interface};

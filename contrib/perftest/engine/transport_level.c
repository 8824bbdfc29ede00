/* Sets up an interface and a lane for the tests of weft/transport.h, on the device that the user names. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "lanes.h"

static const char* const layouts[] = {"short", "shortiov", "bcopy", "zcopy"};

weft_status_t lane_pack(void* state, size_t offset, void* destination, size_t* length) {
    memcpy(destination, (const unsigned char*)state + offset, *length);
    return WEFT_OK;
}

weft_status_t lane_unpack(void* state, size_t offset, const void* source, size_t length) {
    memcpy((unsigned char*)state + offset, source, length);
    return WEFT_OK;
}

static bool find_device(Run* run, size_t* index) {
    const Plan* plan = &run->plan;
    char choices[REASON_SIZE] = "";
    weft_device_info_t device = {.size = sizeof device};
    for (*index = 0; weft_context_query_device(run->context, *index, &device) == WEFT_OK; ++*index) {
        if (strcasecmp(device.transport, plan->transport) == 0 &&
            strcasecmp(device.name, plan->device) == 0) {
            return strcmp(device.transport, "self") != 0 || run_is_alone(run) ||
                   run_refuse(run, "self/%s reaches no other process; use -l", device.name);
        }
        const size_t used = strlen(choices);
        (void)snprintf(choices + used, sizeof choices - used, "\n  -x %s -d %s", device.transport,
                       device.name);
    }
    if (plan->transport[0] == '\0' || plan->device[0] == '\0')
        return run_refuse(run, "%s needs a transport and a device, one of:%s", run->test->name, choices);
    return run_refuse(run, "there is no device %s/%s; use one of:%s", plan->transport, plan->device, choices);
}

static bool check_layout(Run* run) {
    const Operation operation = run->test->operation;
    const uint64_t layout = run->plan.layout;
    if (run_has(run, WEFT_PERFTEST_SEND_VECTOR | WEFT_PERFTEST_RECEIVE_VECTOR))
        return run_refuse(run, "iov is for the protocol level; %s takes shortiov or zcopy for a vector",
                          run->test->name);
    if (operation >= ADD && layout != WEFT_PERFTEST_SHORT)
        return run_refuse(run, "a lane has no %s atomics; use short", layouts[layout]);
    if (operation != PACKET && layout == WEFT_PERFTEST_SHORT_VECTOR)
        return run_refuse(run, "a lane has shortiov only for active messages; use zcopy for a vector");
    if (operation == PACKET && layout == WEFT_PERFTEST_ZERO_COPY && run->plan.entries > 1)
        return run_refuse(run, "a lane's zcopy message has one entry; use shortiov for a vector");
    return true;
}

static bool check_range(Run* run, const char* what, uint64_t value, uint64_t least, uint64_t most) {
    const Plan* plan = &run->plan;
    if (value >= least && value <= most) return true;
    return run_refuse(run, "a %s %s on %s/%s has at %s %" PRIu64 " bytes, not %" PRIu64,
                      layouts[plan->layout], what, plan->transport, plan->device,
                      value < least ? "least" : "most", value < least ? least : most, value);
}

/* A message's size includes the header. What a zero-copy header has beyond a lane's 8 bytes is the prefix. */
static bool check_limits(const Side* side, const weft_interface_info_t* info) {
    Run* run = side->run;
    const Plan* plan = &run->plan;
    const uint64_t payloads[] = {info->max_short, info->max_short, info->max_buffered, info->max_zero_copy};
    const uint64_t prefixes[] = {0, 0, info->max_buffered, info->max_prefix};
    const uint64_t payload = payloads[plan->layout];
    if (packet_id(side) >= info->message_ids)
        return run_refuse(run, "at most %zu threads can share an interface, one for each message id",
                          info->message_ids);
    if (run->test->operation == PUT && plan->layout != WEFT_PERFTEST_ZERO_COPY)
        return check_range(run, "put", run->size, 1, payload);
    if (run->test->operation != PACKET) return true;
    const uint64_t header = plan->header != 0 ? plan->header : LANE_HEADER;
    /* A transport without a limit may give the largest size_t. */
    const uint64_t largest = payload > UINT64_MAX - LANE_HEADER ? payload : LANE_HEADER + payload;
    return check_range(run, "header", header, LANE_HEADER, LANE_HEADER + prefixes[plan->layout]) &&
           check_range(run, "message", run->size, header, largest) &&
           (plan->layout != WEFT_PERFTEST_SHORT_VECTOR ||
            check_range(run, "message's first entry", plan->lengths[0], LANE_HEADER, largest));
}

static weft_status_t on_greeting(void* user_data, const weft_packet_t* packet) {
    (void)packet;
    Side* side = user_data;
    side_count(side, &side->receipts);
    return WEFT_OK;
}

static void open_interface(Side* side) {
    Run* run = side->run;
    const bool sleeps = run_has(run, WEFT_PERFTEST_SLEEP | WEFT_PERFTEST_ONE_SIDED);
    const weft_interface_params_t params = {.size = sizeof params,
                                            .thread_mode = run->plan.thread_mode,
                                            .flags = sleeps ? 0 : WEFT_INTERFACE_NO_WAKEUP};
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = side};
    size_t device = 0;
    if (side->shares_worker && side->index > 0) {
        side->interface = run->sides->interface;
    } else if (!check_layout(run) || !find_device(run, &device) ||
               !run_check(run, weft_interface_open(run->context, device, &params, &side->interface))) {
        return;
    }
    weft_interface_info_t info = {.size = sizeof info};
    if (!run_check(run, weft_interface_query(side->interface, &info)) || !check_limits(side, &info)) return;
    side->hides_target = (info.capabilities & WEFT_DEVICE_DIRECT_COPY) == 0;
    if ((info.capabilities & WEFT_DEVICE_RDMA) != 0) side->target_flags = WEFT_REGION_ADAPTER_ATOMICS;
    run_check(run, weft_interface_set_handler(side->interface, packet_id(side), on_greeting, &handler));
    run_check(run, weft_interface_address(side->interface, &side->address.data, &side->address.length));
}

static void connect_lane(Side* side) {
    const weft_lane_params_t params = {.size = sizeof params, .on_error = side_on_error, .user_data = side};
    side->lane_params = (weft_send_params_t){.size = sizeof side->lane_params,
                                             .flags = run_defers(side->run) ? WEFT_SEND_MORE : 0,
                                             .callback = side_on_completed,
                                             .user_data = side};
    run_check(side->run, weft_lane_connect(side->interface, side->peer_address.data,
                                           side->peer_address.length, &params, &side->lane));
}

static void greet(Side* side) {
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = side};
    const double start = clock_seconds();
    weft_status_t status = WEFT_OK;
    do {
        status = weft_lane_send_short(side->lane, packet_id(side), 0, NULL, 0, NULL);
    } while (lane_is_full(side, status) && side_may_wait(side, start));
    run_check(side->run, status);
    while (count_of(&side->receipts) == 0 && side_may_wait(side, start)) side_progress(side);
    run_check(side->run,
              weft_interface_set_handler(side->interface, packet_id(side), packet_on_arrival, &handler));
}

static void run_round(Side* side, uint64_t iterations) {
    (side->run->test->operation == PACKET ? packet_round : access_round)(side, iterations);
}

static const char* describe(Side* side, char* lane, size_t size) {
    weft_interface_info_t info = {.size = sizeof info};
    if (weft_interface_query(side->interface, &info) == WEFT_OK)
        (void)snprintf(lane, size, "%s/%s", info.transport, info.device);
    return layouts[side->run->plan.layout];
}

static void close_interface(Side* side) {
    if (side->interface != NULL) weft_interface_close(side->interface);
}

const Level transport_level = {.open = open_interface,
                               .connect = connect_lane,
                               .greet = greet,
                               .round = run_round,
                               .describe = describe,
                               .close = close_interface};

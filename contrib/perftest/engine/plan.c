/* Makes the plan from the client's parameters, and refuses one that no transport could carry out. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "run.h"

/* It bounds what a client can make its server allocate for one buffer. */
static const uint64_t max_size = UINT64_C(1) << 30;
static const uint64_t max_outstanding = UINT64_C(1) << 20;

static bool copy_name(Run* run, char* name, size_t size, const char* given) {
    return given == NULL || *given == '\0' || snprintf(name, size, "%s", given) < (int)size ||
           run_refuse(run, "\"%.300s\" has more than %zu characters", given, size - 1);
}

static bool draw_up(Run* run) {
    weft_perftest_params_t* given = &run->params;
    Plan* plan = &run->plan;
    if (!(given->seconds >= 0 && given->warm_up_seconds >= 0 && given->interval >= 0))
        return run_refuse(run, "a time must be 0 or more");
    if (!(given->percentile >= 0 && given->percentile <= 100))
        return run_refuse(run, "a percentile is at most 100");
    if (given->percentile == 0) given->percentile = 50;
    if (given->interval == 0) given->interval = 1;
    if (given->warm_up_seconds == 0) given->warm_up_seconds = 0.1;
    if (given->entries > MAX_ENTRIES) return run_refuse(run, "a message has at most %d entries", MAX_ENTRIES);
    const bool offloads = given->local_daemon != NULL;
    if (offloads != (given->remote_daemon != NULL) ||
        (offloads && !(*given->local_daemon && *given->remote_daemon)))
        return run_refuse(run, "the offload mode needs both the local daemon and the remote one");

    *plan = (Plan){.flags = given->flags,
                   .header = given->header,
                   .outstanding = given->outstanding,
                   .window = given->window,
                   .layout = given->layout,
                   .send_memory = given->send_memory,
                   .receive_memory = given->receive_memory,
                   .threads = given->threads,
                   .thread_mode = given->thread_mode,
                   .stride = given->stride,
                   .entries = given->lengths != NULL ? given->entries : 1,
                   .lengths = {8}};
    for (size_t i = 0; given->lengths != NULL && i < given->entries; i++)
        plan->lengths[i] = given->lengths[i];
    return copy_name(run, plan->test, NAME_SIZE, given->test) &&
           copy_name(run, plan->transport, NAME_SIZE, given->transport) &&
           copy_name(run, plan->device, NAME_SIZE, given->device) &&
           copy_name(run, plan->daemon, DAEMON_SIZE, given->remote_daemon);
}

static bool share(Run* run) {
    Plan* plan = &run->plan;
    if (run->is_client) {
        return draw_up(run) && (run_is_alone(run) || dialogue_send(run, plan, sizeof *plan)) &&
               copy_name(run, plan->daemon, DAEMON_SIZE, run->params.local_daemon);
    }
    return dialogue_receive(run, plan, sizeof *plan, NULL) &&
           copy_name(run, plan->transport, NAME_SIZE, run->params.transport) &&
           copy_name(run, plan->device, NAME_SIZE, run->params.device);
}

static bool is_name(const char* name, size_t size) {
    for (size_t i = 0; i < size && (name[i] == '\0' || (name[i] > ' ' && name[i] <= '~')); i++) {
        if (name[i] == '\0') return true;
    }
    return false;
}

static bool check_form(Run* run) {
    const Plan* plan = &run->plan;
    if (!is_name(plan->test, NAME_SIZE) || !is_name(plan->transport, NAME_SIZE) ||
        !is_name(plan->device, NAME_SIZE) || !is_name(plan->daemon, DAEMON_SIZE))
        return run_refuse(run, "the name of a test, transport, device or daemon is ASCII, without blanks");
    if (plan->entries < 1 || plan->entries > MAX_ENTRIES)
        return run_refuse(run, "a message has 1 to %d entries", MAX_ENTRIES);
    if (plan->flags >= 2 * WEFT_PERFTEST_MORE)
        return run_fail(run, WEFT_ERR_UNSUPPORTED, "the parameters have a flag that this release lacks");
    return (plan->layout <= WEFT_PERFTEST_ZERO_COPY && plan->send_memory <= WEFT_PERFTEST_CUDA_HOST &&
            plan->receive_memory <= WEFT_PERFTEST_CUDA_HOST && plan->thread_mode <= WEFT_THREAD_MULTI) ||
           run_refuse(run, "the parameters have an unknown layout, type of memory or thread mode");
}

static bool settle_sizes(Run* run) {
    const Plan* plan = &run->plan;
    bool fits = plan->header <= max_size && plan->stride <= max_size / plan->entries;
    run->size = 0;
    for (size_t i = 0; i < plan->entries && fits; i++) {
        const uint64_t length = plan->lengths[i];
        if (length == 0 && plan->entries > 1)
            return run_refuse(run, "each entry of a list has at least 1 byte");
        if (plan->stride != 0 && i + 1 < plan->entries && length > plan->stride)
            return run_refuse(run, "a stride of %" PRIu64 " bytes is less than an entry of %" PRIu64,
                              plan->stride, length);
        fits = length <= max_size - run->size;
        run->size += length;
    }
    if (!fits)
        return run_refuse(run, "a message has at most %" PRIu64 " bytes, and so have its strides", max_size);

    const Operation operation = run->test->operation;
    if (operation >= ADD && (plan->entries != 1 || (run->size != 4 && run->size != 8)))
        return run_refuse(run, "an atomic has 4 or 8 bytes in one entry, not %" PRIu64 " in %" PRIu64,
                          run->size, plan->entries);
    if (run->size == 0 && (operation == STREAM || operation >= PUT))
        return run_refuse(run, "a message of %s has at least 1 byte", run->test->name);
    return true;
}

static bool settle_counts(Run* run) {
    Plan* plan = &run->plan;
    if (plan->outstanding == 0) plan->outstanding = run->test->outstanding;
    if (plan->outstanding > max_outstanding) plan->outstanding = max_outstanding;
    if (plan->window == 0) plan->window = 127;
    if (plan->threads == 0) plan->threads = 1;
    if (plan->threads > MAX_THREADS) return run_refuse(run, "a test has at most %d threads", MAX_THREADS);
    if (!run_has(run, WEFT_PERFTEST_ONE_WORKER)) return true;
    plan->thread_mode = WEFT_THREAD_MULTI;
    return !run_has(run, WEFT_PERFTEST_SLEEP) ||
           run_refuse(run,
                      "threads that share a worker cannot sleep, since one would take another's wake-up");
}

static bool check_memory(Run* run) {
    const Operation operation = run->test->operation;
    if (!is_on_gpu(run->plan.send_memory) && !is_on_gpu(run->plan.receive_memory)) return true;
    if (run->level != &protocol_level || operation >= ADD || (operation == PUT && run->is_ping_pong))
        return run_refuse(run,
                          "GPU memory is for the tests of tags and streams, ucp_am_*, ucp_put_bw and "
                          "ucp_get, without daemons");
    return !run_has(run, WEFT_PERFTEST_IN_PLACE) ||
           run_refuse(run, "a receive in place has no use for GPU memory; use -r recv");
}

bool plan_settle(Run* run) {
    if (!share(run) || !check_form(run)) return false;
    run->test = test_named(run->plan.test);
    if (run->test == NULL) return run_refuse(run, "there is no test \"%s\"", run->plan.test);
    run->is_ping_pong = (run->test->traits & WEFT_PERFTEST_PING_PONG) != 0;
    run->level = run->plan.daemon[0] != '\0'                                ? &offload_level
                 : (run->test->traits & WEFT_PERFTEST_TRANSPORT_LEVEL) != 0 ? &transport_level
                                                                            : &protocol_level;
    return check_memory(run) && settle_sizes(run) && settle_counts(run);
}

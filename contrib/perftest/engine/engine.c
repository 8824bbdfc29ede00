/* The steps of a run: the plan, the addresses, the rounds and the farewell. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "waiting.h"

enum { POLLS_BEFORE_YIELDING = 4096 };

static bool swap_bytes(Run* run, Bytes mine, Bytes* theirs) {
    void* copy = malloc(MAX_NOTE);
    *theirs = (Bytes){copy, mine.length};
    if (copy == NULL) return run_fail(run, WEFT_ERR_NO_MEMORY, "there is no memory for an address");
    if (!run_is_alone(run) || mine.length > MAX_NOTE)
        return dialogue_send(run, mine.data, mine.length) &&
               dialogue_receive(run, copy, MAX_NOTE, &theirs->length);
    if (mine.length > 0) memcpy(copy, mine.data, mine.length);
    return true;
}

static bool swap_addresses(Run* run) {
    for (Side* side = run->sides; side < run->sides + run->plan.threads; side++) {
        Bytes key = {0};
        weft_region_t* target = side->payload.target.region;
        if (target != NULL && !run_check(run, weft_region_pack_key(target, &key.data, &key.length)))
            return false;
        if (!swap_bytes(run, side->address, &side->peer_address) || !swap_bytes(run, key, &side->peer_key))
            return false;
    }
    return true;
}

static void unpack_key(Side* side) {
    Run* run = side->run;
    weft_key_info_t info = {.size = sizeof info};
    if (run->test->operation < PUT ||
        !run_check(run,
                   weft_key_unpack(run->context, side->peer_key.data, side->peer_key.length, &side->key)) ||
        !run_check(run, weft_key_query(side->key, &info)))
        return;
    side->remote_address = info.address;
    side->is_mapped = info.pointer != NULL;
    if (run_has(run, WEFT_PERFTEST_ONE_SIDED) && !side->is_mapped)
        run_refuse(run, "a one-sided target needs memory that its peer maps: shared memory, over shm");
}

/* A barrier, at which the server learns the client's number. */
static bool agree(Run* run, uint64_t* number) {
    uint64_t theirs = 0;
    if (run_is_alone(run)) return true;
    if (!dialogue_send(run, number, sizeof *number) || !dialogue_receive(run, &theirs, sizeof theirs, NULL))
        return false;
    if (!run->is_client) *number = theirs;
    return true;
}

static bool pass_barrier(Run* run) { return agree(run, &run->round); }

static bool start_round(Run* run) {
    if (run->is_client) run->round = schedule_next_round(run);
    if (!agree(run, &run->round)) return false;
    for (unsigned i = 0; i < run->plan.threads; i++) run->sides[i].meter.end = 0;
    run->schedule.round_start = clock_seconds();
    return run->round != 0;
}

/* Whoever left first would look like a lost peer to a side that still made progress. */
static bool take_leave(Run* run) {
    if (run->is_client && !run_has(run, WEFT_PERFTEST_DRY_RUN)) meter_report(run, true);
    run->is_leaving = true;
    return pass_barrier(run);
}

static void* work(void* argument) {
    Side* side = argument;
    Run* run = side->run;
    if (!side->shares_worker && run_is_sound(run)) run->level->open(side);
    if (run_is_sound(run)) payload_create(side);
    if (run_is_sound(run) && run->level->attach != NULL) run->level->attach(side);
    if (team_meet(side, swap_addresses)) {
        unpack_key(side);
        run->level->connect(side);
    }
    if (team_meet(side, pass_barrier)) run->level->greet(side);
    while (team_meet(side, start_round)) {
        if (run->is_client) meter_start(side);
        run->level->round(side, run->round);
        side_await_operations(side, 0);
        side->meter.end = clock_seconds();
    }
    team_meet(side, take_leave);
    if (!side->shares_worker) run->level->close(side);
    return NULL;
}

static bool create_sides(Run* run) {
    const size_t size = run->plan.threads * sizeof(Side);
    run->sides = aligned_alloc(_Alignof(Side), size);
    if (run->sides == NULL) return run_fail(run, WEFT_ERR_NO_MEMORY, "there is no memory for the threads");
    memset(run->sides, 0, size);
    for (unsigned i = 0; i < run->plan.threads; i++) {
        Side* side = &run->sides[i];
        side->run = run;
        side->index = i;
        side->patience = run_has(run, WEFT_PERFTEST_SLEEP) ? 1 : POLLS_BEFORE_YIELDING;
        side->verifies = run_has(run, WEFT_PERFTEST_VERIFY);
        side->shares_worker = run_has(run, WEFT_PERFTEST_ONE_WORKER);
        side->window = run->plan.outstanding;
    }
    return true;
}

static void destroy_sides(Run* run) {
    for (Side* side = run->sides; side < run->sides + run->plan.threads; side++) {
        weft_key_destroy(side->key);
        payload_destroy(&side->payload);
        free((void*)side->peer_address.data);
        free((void*)side->peer_key.data);
    }
    free(run->sides);
    run->sides = NULL;
}

static void run_test(Run* run) {
    const weft_context_params_t params = {.size = sizeof params, .settings = run->params.settings};
    schedule_create(&run->schedule);
    if (plan_settle(run) && run_check(run, weft_context_create(&params, &run->context)) &&
        create_sides(run)) {
        const bool shares = run_has(run, WEFT_PERFTEST_ONE_WORKER);
        for (unsigned i = 0; shares && i < run->plan.threads && run_is_sound(run); i++)
            run->level->open(&run->sides[i]);
        team_run(run, work);
        if (shares) run->level->close(run->sides);
        destroy_sides(run);
    }
    weft_context_destroy(run->context);
}

/* Takes a struct of the caller's, which may be from a newer release. None has grown since its first. */
static bool take_struct(Run* run, void* own, size_t own_size, const void* given) {
    const size_t size = given != NULL ? *(const size_t*)given : 0;
    if (given != NULL && (size < own_size || size > MAX_STRUCT_SIZE))
        return run_refuse(run, "set each struct's size to its sizeof");
    for (size_t i = own_size; i < size; i++) {
        if (((const char*)given)[i] != 0)
            return run_fail(run, WEFT_ERR_UNSUPPORTED, "a struct has a member that this release lacks");
    }
    if (given != NULL) memcpy(own, given, own_size);
    return true;
}

static bool take_job(Run* run, const weft_perftest_job_t* given) {
    const weft_perftest_job_t* job = &run->job;
    if (!take_struct(run, &run->job, sizeof run->job, given)) return false;
    run->is_client = job->role != WEFT_PERFTEST_SERVER;
    run->is_server = job->role != WEFT_PERFTEST_CLIENT;
    if (job->role > WEFT_PERFTEST_SERVER) return run_refuse(run, "the job has an unknown role");
    return run_is_alone(run) || (job->send != NULL && job->receive != NULL) ||
           run_refuse(run, "the job of a client or a server needs send and receive");
}

weft_status_t weft_perftest_run(const weft_perftest_job_t* job, const weft_perftest_params_t* params,
                                char* reason, size_t reason_size) {
    Run run;
    do {
        run = (Run){.failure_lock = PTHREAD_MUTEX_INITIALIZER};
        if (!take_job(&run, job)) break;
        if (take_struct(&run, &run.params, sizeof run.params, params)) run_test(&run);
        if (!run_is_sound(&run)) dialogue_abandon(&run);
    } while (!run.is_client && run_is_sound(&run) && run_has(&run, WEFT_PERFTEST_MORE));
    if (reason != NULL) (void)snprintf(reason, reason_size, "%s", run.reason);
    return run.status;
}

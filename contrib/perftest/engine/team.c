/* The threads of a run. They take each step together, and only the first talks to the caller. */
#include <sched.h>
#include <string.h>

#include "waiting.h"

void team_run(Run* run, void* (*work)(void* side)) {
    unsigned members = 1;
    for (; members < run->plan.threads; members++) {
        const int error = pthread_create(&run->sides[members].thread, NULL, work, &run->sides[members]);
        if (error == 0) continue;
        run_fail(run, WEFT_ERR_LIMIT, "cannot start thread %u: %s; use fewer, or raise ulimit -u",
                 members + 1, strerror(error));
        break;
    }
    run->members = members;
    work(run->sides);
    for (unsigned i = 1; i < members; i++) pthread_join(run->sides[i].thread, NULL);
}

/* The peer may still need this side's worker to finish its round. */
static void pass_time(Side* side) {
    if (run_is_sound(side->run) && !side->run->is_leaving) side_poll(side);
    sched_yield();
}

bool team_meet(Side* side, bool (*action)(Run* run)) {
    Run* run = side->run;
    if (side->index != 0) {
        const unsigned meeting = run->meetings;
        run->arrivals++;
        while (run->meetings == meeting) pass_time(side);
        return run->verdict;
    }
    while (run->arrivals < run->members - 1) pass_time(side);
    run->arrivals = 0;
    run->verdict = run_is_sound(run) && action(run);
    run->meetings++;
    return run->verdict;
}

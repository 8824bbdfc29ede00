#include "waiting.h"

#include <sched.h>

void side_rest(Side* side) {
    side->idle_polls = 0;
    if (!run_has(side->run, WEFT_PERFTEST_SLEEP)) {
        sched_yield();
    } else if (side->worker != NULL) {
        run_check(side->run, weft_worker_wait(side->worker, NAP_SECONDS));
    } else {
        run_check(side->run, weft_interface_wait(side->interface, NAP_SECONDS));
    }
}

bool side_may_wait(Side* side, double start) {
    if (clock_seconds() - start > GREETING_SECONDS) {
        run_fail(side->run, WEFT_ERR_UNREACHABLE,
                 "no message has come from the %s in %d s; see weft's warnings, and weft_info --check, on "
                 "both sides",
                 run_peer(side->run), GREETING_SECONDS);
    }
    return side_is_sound(side);
}

void side_nudge(Side* side) {
    side->idle_polls = side_poll(side) == 0 ? side->idle_polls + 1 : 0;
    if (side->idle_polls < side->patience) return;
    side->idle_polls = 0;
    sched_yield();
}

void side_on_completed(void* user_data, weft_status_t status) {
    Side* side = user_data;
    if (status < 0) side_on_error(side, status);
    side_count(side, &side->completed);
}

/* Passes messages one by one, for callgrind to count the functions named counted_*. It sleeps for its
 * argument's microseconds while each travels, so that no poll is in vain. */
#define _GNU_SOURCE

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "pair.h"

enum { WARM_UP = 100, COUNTED = 1024 };

static uint64_t sent;
static uint64_t received;

__attribute__((noinline)) static void counted_send(void) {
    start_send(&sent);
    poll_sender();
}

static void finish_receive(void) {
    do {
        poll_sender();
        usleep(1000);
    } while (!poll_receiver());
}

__attribute__((noinline)) static void counted_post(void) { start_receive(&received); }

__attribute__((noinline)) static bool counted_poll(void) { return poll_receiver(); }

int main(int count, char** arguments) {
    const unsigned travel = count > 1 ? strtoul(arguments[1], NULL, 10) : 0;
    int late = 0;
    open_pair();
    for (sent = 1; sent <= WARM_UP + COUNTED; sent++) {
        if (sent <= WARM_UP) {
            start_receive(&received);
            start_send(&sent);
            finish_receive();
        } else {
            counted_post();
            counted_send();
            usleep(travel);
            if (!counted_poll()) {
                late++;
                finish_receive();
            }
        }
        if (received != sent) return 1;
    }
    printf("%d %d\n", COUNTED, late);
    return 0;
}

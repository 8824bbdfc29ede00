// How a peer wakes a worker that sleeps. Over a socket it is given an eventfd. That cannot be opened through
// /proc, so for the mailbox there is a pipe as well. Writing to either never blocks and raises no signal.
#pragma once

#include "transport/shm/layout.h"

namespace weft::transport::shm {

class Bell {
public:
    explicit Bell(Events& events);

    int descriptor() const { return counter_.descriptor(); }
    BellPipe pipe() const;

    // Before each sleep, so that the pipe never fills.
    void silence();

private:
    bool rung_ = false;
    Watch counter_;
    Watch pipe_;
};

// None if the worker never sleeps, or has ended.
Descriptor open_bell(int process, BellPipe pipe);

void ring_bell(const Descriptor& bell);

}  // namespace weft::transport::shm

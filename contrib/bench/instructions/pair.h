/* A sender and a receiver of 8-byte tagged messages in one process, on either library. Any failure exits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void open_pair(void);

/* The word stays unchanged until it has been received. */
void start_send(const uint64_t* word);
void start_receive(uint64_t* word);

void poll_sender(void);

/* Returns whether the receive has finished. */
bool poll_receiver(void);

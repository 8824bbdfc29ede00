/* The cases of mpi_semantics, and the steps that they share. Ranks work in pairs, of sender and receiver. */
#ifndef TEST_MPI_SEMANTICS_CASES_H
#define TEST_MPI_SEMANTICS_CASES_H

#include "../support.h"

#define FOR_EACH_CASE(CASE)                         \
    CASE(every_blocking_mode_delivers)              \
    CASE(every_nonblocking_mode_delivers)           \
    CASE(ssend_waits_for_its_receive)               \
    CASE(issend_is_not_completed_by_a_probe)        \
    CASE(bsend_completes_without_a_receive)         \
    CASE(bsend_fails_when_the_buffer_is_full)       \
    CASE(empty_messages_match_in_every_mode)        \
    CASE(sends_to_self_deliver)                     \
    CASE(persistent_requests_restart_in_every_mode) \
    CASE(startall_keeps_the_order)                  \
    CASE(freed_requests_still_complete)             \
    CASE(cancelled_receive_takes_nothing)           \
    CASE(matched_receive_is_not_cancelled)          \
    CASE(cancelled_issend_never_arrives)            \
    CASE(racing_cancel_has_one_outcome)             \
    CASE(vector_type_delivers)                      \
    CASE(mixed_struct_type_delivers)                \
    CASE(negative_lower_bound_delivers)             \
    CASE(resized_type_delivers)                     \
    CASE(absolute_addresses_deliver)                \
    CASE(short_message_fills_part_of_a_type)        \
    CASE(type_and_communicator_may_be_freed_early)  \
    CASE(probe_leaves_the_message)                  \
    CASE(matched_probe_takes_the_message)           \
    CASE(truncation_fails_only_the_receive)         \
    CASE(failed_waitall_keeps_pending_requests)     \
    CASE(largest_tag_matches_exactly)               \
    CASE(any_tag_ignores_collectives)               \
    CASE(communicators_do_not_mix)                  \
    CASE(intercommunicator_uses_remote_ranks)

#define DECLARE_CASE(name) void name(void);
FOR_EACH_CASE(DECLARE_CASE)

enum { TAG = 7, SIGNAL_TAG = 99, LARGEST_SIZE = MIB + 1, SIZES = 11 };

/* On both sides of the lengths at which a library is likely to change its protocol. */
extern const int sizes[SIZES];

/* A new buffer with this rank's message of that number. */
char* message_of(int size, int number);

/* Checks that `data` holds the partner's message of that number and nothing after it, and frees it. */
#define CONSUME(data, size, number) consume_at(__FILE__, __LINE__, data, size, number)
void consume_at(const char* file, int line, char* data, int size, int number);

#define REQUIRE_STATUS(status, source, tag, size) \
    require_status_at(__FILE__, __LINE__, status, source, tag, size)
void require_status_at(const char* file, int line, const MPI_Status* status, int source, int tag, int size);

/* Blocking, with the partner, on MPI_COMM_WORLD and under TAG. */
void send_message(int size, int number);
void receive_message(int size, int number);

/* Returns once the partner has called it too. The library has then seen all that the partner sent before. */
void meet(void);

bool is_complete(MPI_Request* request);
int class_of(int error);

/* Room for buffered sends. Detaching waits until they have left. */
void attach_buffer(int messages, int size);
void detach_buffer(void);

#endif

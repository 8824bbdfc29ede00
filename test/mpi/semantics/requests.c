/* Requests that are restarted, freed or cancelled. */
#include "cases.h"

typedef int InitSend(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

static void restart(InitSend* init, int size) {
    const int rounds = size < MIB / 2 ? 200 : 10;
    char* data = allocate(size);
    MPI_Request request;
    MPI_Status status;
    attach_buffer(2, size);
    if (is_sender) {
        init(data, size, MPI_BYTE, partner, TAG, WORLD, &request);
    } else {
        MPI_Recv_init(data, size, MPI_BYTE, MPI_ANY_SOURCE, TAG, WORLD, &request);
    }
    /* An inactive request counts as complete, with an empty status. */
    MPI_Wait(&request, &status);
    REQUIRE_STATUS(&status, MPI_ANY_SOURCE, MPI_ANY_TAG, 0);
    for (int round = 0; round < rounds; round++) {
        if (is_sender) fill(data, size, key_of(rank, round));
        if (!is_sender) MPI_Start(&request);
        meet();
        if (is_sender) MPI_Start(&request);
        MPI_Wait(&request, &status);
        REQUIRE(request != MPI_REQUEST_NULL);
        if (is_sender) continue;
        REQUIRE_STATUS(&status, partner, TAG, size);
        VERIFY(data, size, key_of(partner, round));
    }
    MPI_Request_free(&request);
    detach_buffer();
    free(data);
}

void persistent_requests_restart_in_every_mode(void) {
    InitSend* const modes[] = {MPI_Send_init, MPI_Bsend_init, MPI_Ssend_init, MPI_Rsend_init};
    for (int mode = 0; mode < LENGTH(modes); mode++) {
        for (int i = 0; i < SIZES; i++) restart(modes[mode], sizes[i]);
    }
}

/* All have one tag. MPI would allow any order, but programs count on the array's, which Open MPI keeps. */
void startall_keeps_the_order(void) {
    char* out[SIZES];
    char* in[SIZES];
    MPI_Request requests[2 * SIZES];
    MPI_Status statuses[2 * SIZES];
    for (int i = 0; i < SIZES; i++) {
        out[i] = allocate(sizes[i]);
        in[i] = allocate(sizes[i]);
        MPI_Recv_init(in[i], sizes[i], MPI_BYTE, partner, TAG, WORLD, &requests[i]);
        (i % 2 ? MPI_Ssend_init : MPI_Send_init)(out[i], sizes[i], MPI_BYTE, partner, TAG, WORLD,
                                                 &requests[SIZES + i]);
    }
    for (int first = 0; first < 20 * SIZES; first += SIZES) {
        for (int i = 0; i < SIZES; i++) fill(out[i], sizes[i], key_of(rank, first + i));
        MPI_Startall(2 * SIZES, requests);
        MPI_Waitall(2 * SIZES, requests, statuses);
        for (int i = 0; i < SIZES; i++) {
            REQUIRE_STATUS(&statuses[i], partner, TAG, sizes[i]);
            VERIFY(in[i], sizes[i], key_of(partner, first + i));
        }
    }
    for (int i = 0; i < 2 * SIZES; i++) MPI_Request_free(&requests[i]);
    for (int i = 0; i < SIZES; i++) {
        free(out[i]);
        free(in[i]);
    }
}

static void free_active_send(int size, bool persistent) {
    if (!is_sender) {
        meet();
        receive_message(size, size);
        meet();
        return;
    }
    char* data = message_of(size, size);
    MPI_Request request;
    (persistent ? MPI_Ssend_init : MPI_Isend)(data, size, MPI_BYTE, partner, TAG, WORLD, &request);
    if (persistent) MPI_Start(&request);
    MPI_Request_free(&request);
    REQUIRE(request == MPI_REQUEST_NULL);
    meet();
    meet();
    free(data);
}

/* Nothing says when the freed receive is complete, so its buffer is watched. It must take the first message.
 */
static void free_active_receive(int size) {
    if (is_sender) {
        meet();
        send_message(size, 0);
        send_message(size, 1);
        return;
    }
    char* data = allocate(size);
    char* expected = fill(allocate(size), size, key_of(partner, 0));
    MPI_Request request;
    MPI_Irecv(data, size, MPI_BYTE, partner, TAG, WORLD, &request);
    MPI_Request_free(&request);
    meet();
    receive_message(size, 1);
    for (int found = 0; memcmp(data, expected, size + 1) != 0;) {
        MPI_Iprobe(partner, TAG, WORLD, &found, MPI_STATUS_IGNORE);
    }
    free(expected);
    free(data);
}

void freed_requests_still_complete(void) {
    for (int i = 0; i < SIZES; i++) {
        free_active_send(sizes[i], false);
        free_active_send(sizes[i], true);
        free_active_receive(sizes[i]);
    }
}

static bool cancel(MPI_Request* request) {
    MPI_Status status;
    int cancelled = 0;
    MPI_Cancel(request);
    MPI_Wait(request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    return cancelled;
}

void cancelled_receive_takes_nothing(void) {
    if (is_sender) {
        meet();
        send_message(KIB, 0);
        send_message(KIB, 1);
        return;
    }
    static const char zeros[KIB];
    char* data = allocate(KIB);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(data, KIB, MPI_BYTE, partner, TAG, WORLD, &request);
    REQUIRE(cancel(&request));
    MPI_Recv_init(data, KIB, MPI_BYTE, MPI_ANY_SOURCE, TAG, WORLD, &request);
    MPI_Start(&request);
    REQUIRE(cancel(&request));
    meet();
    receive_message(KIB, 0);
    REQUIRE(memcmp(data, zeros, KIB) == 0);

    /* The persistent request works again, and has forgotten that it was cancelled. */
    MPI_Start(&request);
    MPI_Wait(&request, &status);
    REQUIRE_STATUS(&status, partner, TAG, KIB);
    CONSUME(data, KIB, 1);
    MPI_Request_free(&request);
}

void matched_receive_is_not_cancelled(void) {
    for (int i = 0; i < SIZES; i++) {
        if (is_sender) {
            send_message(sizes[i], i);
            continue;
        }
        char* data = allocate(sizes[i]);
        MPI_Request request;
        MPI_Probe(partner, TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Irecv(data, sizes[i], MPI_BYTE, partner, TAG, WORLD, &request);
        REQUIRE(!cancel(&request));
        CONSUME(data, sizes[i], i);
    }
}

static bool issend_and_cancel(int size, int number) {
    char* data = message_of(size, number);
    MPI_Request request;
    MPI_Issend(data, size, MPI_BYTE, partner, TAG, WORLD, &request);
    const bool cancelled = cancel(&request);
    free(data);
    return cancelled;
}

void cancelled_issend_never_arrives(void) {
    for (int i = 0; i < SIZES; i++) {
        if (is_sender) REQUIRE(issend_and_cancel(sizes[i], 0));
        meet();
        (is_sender ? send_message : receive_message)(sizes[i], 1);
    }
}

/* The receive is posted while the send is being cancelled. The message is cancelled or delivered, never both.
 */
void racing_cancel_has_one_outcome(void) {
    for (int round = 0; round < 20 * SIZES; round++) {
        const int size = sizes[round % SIZES];
        int cancelled = 0;
        meet();
        if (is_sender) {
            cancelled = issend_and_cancel(size, round);
            MPI_Send(&cancelled, 1, MPI_INT, partner, TAG + 1, WORLD);
            continue;
        }
        char* data = allocate(size);
        MPI_Request request;
        for (int polls = round % 4; polls > 0; polls--) {
            int found = 0;
            MPI_Iprobe(partner, TAG, WORLD, &found, MPI_STATUS_IGNORE);
        }
        MPI_Irecv(data, size, MPI_BYTE, partner, TAG, WORLD, &request);
        MPI_Recv(&cancelled, 1, MPI_INT, partner, TAG + 1, WORLD, MPI_STATUS_IGNORE);
        REQUIRE_EQUAL(cancel(&request), cancelled);
        if (!cancelled) VERIFY(data, size, key_of(partner, round));
        free(data);
    }
}

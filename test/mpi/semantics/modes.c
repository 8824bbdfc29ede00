/* The four send modes, and when each may complete. */
#include "cases.h"

typedef int Send(const void*, int, MPI_Datatype, int, int, MPI_Comm);
typedef int StartSend(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

enum { MODES = 4 };
static Send* const blocking[MODES] = {MPI_Send, MPI_Bsend, MPI_Ssend, MPI_Rsend};
static StartSend* const nonblocking[MODES] = {MPI_Isend, MPI_Ibsend, MPI_Issend, MPI_Irsend};

/* The buffer is wiped as soon as the send is complete, as a program may do. */
static void send_in_mode(int mode, bool blocks, int size, int number) {
    char* data = message_of(size, number);
    if (blocks) {
        blocking[mode](data, size, MPI_BYTE, partner, TAG, WORLD);
    } else {
        MPI_Request request;
        nonblocking[mode](data, size, MPI_BYTE, partner, TAG, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    explicit_bzero(data, size);
    free(data);
}

/* The receive is posted first, as the ready mode demands, and has more room than the message needs. */
static void deliver(int mode, bool blocks, int size) {
    const int number = size * MODES + mode;
    if (is_sender) {
        attach_buffer(1, size);
        meet();
        send_in_mode(mode, blocks, size, number);
        detach_buffer();
        return;
    }
    char* data = allocate(size + 100);
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(data, size + 100, MPI_BYTE, partner, TAG, WORLD, &request);
    meet();
    MPI_Wait(&request, &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    CONSUME(data, size, number);
}

static void deliver_in_every_mode(bool blocks, int size) {
    for (int mode = 0; mode < MODES; mode++) deliver(mode, blocks, size);
}

void every_blocking_mode_delivers(void) {
    for (int i = 0; i < SIZES; i++) deliver_in_every_mode(true, sizes[i]);
}

void every_nonblocking_mode_delivers(void) {
    for (int i = 0; i < SIZES; i++) deliver_in_every_mode(false, sizes[i]);
}

void empty_messages_match_in_every_mode(void) {
    deliver_in_every_mode(true, 0);
    deliver_in_every_mode(false, 0);

    /* Without any buffer, and before its receive. */
    MPI_Request request;
    MPI_Status status;
    MPI_Issend(NULL, 0, MPI_DOUBLE, partner, TAG, WORLD, &request);
    meet();
    MPI_Recv(NULL, 0, MPI_DOUBLE, MPI_ANY_SOURCE, TAG, WORLD, &status);
    REQUIRE_STATUS(&status, partner, TAG, 0);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* The sender signals when its MPI_Ssend has returned. No such signal may come before the receive. */
void ssend_waits_for_its_receive(void) {
    for (int i = 0; i < SIZES; i++) {
        if (is_sender) {
            char* data = message_of(sizes[i], i);
            MPI_Ssend(data, sizes[i], MPI_BYTE, partner, TAG, WORLD);
            MPI_Send(NULL, 0, MPI_BYTE, partner, SIGNAL_TAG, WORLD);
            free(data);
            continue;
        }
        MPI_Request returned;
        MPI_Irecv(NULL, 0, MPI_BYTE, partner, SIGNAL_TAG, WORLD, &returned);
        MPI_Probe(partner, TAG, WORLD, MPI_STATUS_IGNORE);
        const double end = now() + 0.02;
        while (now() < end) REQUIRE(!is_complete(&returned));
        receive_message(sizes[i], i);
        MPI_Wait(&returned, MPI_STATUS_IGNORE);
    }
}

void issend_is_not_completed_by_a_probe(void) {
    for (int i = 0; i < SIZES; i++) {
        if (!is_sender) {
            MPI_Probe(partner, TAG, WORLD, MPI_STATUS_IGNORE);
            meet();
            meet();
            receive_message(sizes[i], i);
            continue;
        }
        char* data = message_of(sizes[i], i);
        MPI_Request request;
        MPI_Issend(data, sizes[i], MPI_BYTE, partner, TAG, WORLD, &request);
        meet();
        REQUIRE(!is_complete(&request));
        meet();
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        free(data);
    }
}

void bsend_completes_without_a_receive(void) {
    enum { BUFFERED = 1 };
    if (!is_sender) {
        meet();
        for (int i = 0; i < 2 * SIZES; i++) receive_message(sizes[i / 2], i);
        return;
    }
    attach_buffer(2 * SIZES, LARGEST_SIZE);
    for (int i = 0; i < 2 * SIZES; i++) send_in_mode(BUFFERED, i % 2 == 0, sizes[i / 2], i);
    meet();
    detach_buffer();
}

/* The buffer holds one message, which is too large to leave before its receive. */
void bsend_fails_when_the_buffer_is_full(void) {
    if (!is_sender) {
        meet();
        receive_message(MIB, 0);
        meet();
        receive_message(MIB, 2);
        return;
    }
    char* data = message_of(MIB, 0);
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    attach_buffer(1, MIB);
    REQUIRE_EQUAL(MPI_Bsend(data, MIB, MPI_BYTE, partner, TAG, WORLD), MPI_SUCCESS);
    fill(data, MIB, key_of(rank, 1));
    REQUIRE_EQUAL(class_of(MPI_Bsend(data, MIB, MPI_BYTE, partner, TAG, WORLD)), MPI_ERR_BUFFER);
    REQUIRE_EQUAL(class_of(MPI_Ibsend(data, MIB, MPI_BYTE, partner, TAG, WORLD, &request)), MPI_ERR_BUFFER);
    meet();
    meet();
    /* The first message has been received, so its room is free again. */
    fill(data, MIB, key_of(rank, 2));
    REQUIRE_EQUAL(MPI_Bsend(data, MIB, MPI_BYTE, partner, TAG, WORLD), MPI_SUCCESS);
    detach_buffer();
    free(data);
}

static void send_to_self(MPI_Comm comm, int mode, bool receive_first, int size) {
    int self = 0;
    MPI_Comm_rank(comm, &self);
    char* out = message_of(size, mode);
    char* in = allocate(size);
    MPI_Request requests[2];
    MPI_Status statuses[2];
    attach_buffer(1, size);
    if (receive_first) MPI_Irecv(in, size, MPI_BYTE, self, TAG, comm, &requests[0]);
    nonblocking[mode](out, size, MPI_BYTE, self, TAG, comm, &requests[1]);
    if (!receive_first) MPI_Irecv(in, size, MPI_BYTE, self, TAG, comm, &requests[0]);
    MPI_Waitall(2, requests, statuses);
    detach_buffer();
    REQUIRE_STATUS(&statuses[0], self, TAG, size);
    REQUIRE(memcmp(in, out, size + 1) == 0);
    free(out);
    free(in);
}

void sends_to_self_deliver(void) {
    for (int i = 0; i < SIZES; i++) {
        for (int mode = 0; mode < MODES; mode++) {
            send_to_self(WORLD, mode, true, sizes[i]);
            send_to_self(MPI_COMM_SELF, mode, true, sizes[i]);
            if (nonblocking[mode] != MPI_Irsend) send_to_self(WORLD, mode, false, sizes[i]);
        }
    }
}

/* Which receive or probe a message matches, and what happens when it does not fit. */
#include "cases.h"

static bool has_arrived(int tag, MPI_Status* status) {
    int found = 0;
    MPI_Iprobe(partner, tag, WORLD, &found, status);
    return found;
}

void probe_leaves_the_message(void) {
    for (int i = 0; i < SIZES; i++) {
        MPI_Status status;
        REQUIRE(!has_arrived(TAG, &status));
        meet();
        if (is_sender) {
            send_message(sizes[i], i);
            continue;
        }
        while (i % 2 == 0 && !has_arrived(TAG, &status)) continue;
        if (i % 2 == 0) REQUIRE_STATUS(&status, partner, TAG, sizes[i]);
        MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
        REQUIRE_STATUS(&status, partner, TAG, sizes[i]);
        REQUIRE(!has_arrived(TAG + 1, &status));
        REQUIRE(has_arrived(TAG, &status));
        REQUIRE_STATUS(&status, partner, TAG, sizes[i]);
        receive_message(sizes[i], i);
    }
}

/* Two messages are probed in their order, and received in the opposite one. */
static void receive_probed_pair(int size) {
    char* first = allocate(size);
    char* second = allocate(size);
    MPI_Message messages[2];
    MPI_Request request;
    MPI_Status status;
    int found = 0;
    MPI_Mprobe(partner, TAG, WORLD, &messages[0], &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    while (!found) MPI_Improbe(MPI_ANY_SOURCE, TAG, WORLD, &found, &messages[1], &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    REQUIRE(!has_arrived(TAG, &status));

    MPI_Mrecv(second, size, MPI_BYTE, &messages[1], &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    MPI_Imrecv(first, size, MPI_BYTE, &messages[0], &request);
    REQUIRE(messages[0] == MPI_MESSAGE_NULL && messages[1] == MPI_MESSAGE_NULL);
    MPI_Wait(&request, &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    CONSUME(first, size, 0);
    CONSUME(second, size, 1);

    MPI_Improbe(partner, TAG, WORLD, &found, &messages[0], &status);
    REQUIRE(!found);
}

void matched_probe_takes_the_message(void) {
    for (int i = 0; i < SIZES; i++) {
        if (is_sender) {
            char* data = message_of(sizes[i], 0);
            MPI_Request request;
            MPI_Isend(data, sizes[i], MPI_BYTE, partner, TAG, WORLD, &request);
            send_message(sizes[i], 1);
            MPI_Wait(&request, MPI_STATUS_IGNORE);
            free(data);
        } else {
            receive_probed_pair(sizes[i]);
        }
        meet();
    }
}

static void send_too_much(int size, bool receive_first) {
    char* data = message_of(size, 0);
    MPI_Request request;
    if (receive_first) meet();
    REQUIRE_EQUAL((size % 2 ? MPI_Issend : MPI_Isend)(data, size, MPI_BYTE, partner, TAG, WORLD, &request),
                  MPI_SUCCESS);
    if (!receive_first) meet();
    REQUIRE_EQUAL(MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_SUCCESS);
    free(data);
}

static void receive_too_little(int size, int room, bool receive_first) {
    char* data = allocate(size);
    MPI_Status status;
    int result = MPI_SUCCESS;
    if (receive_first) {
        MPI_Request request;
        REQUIRE_EQUAL(MPI_Irecv(data, room, MPI_BYTE, partner, TAG, WORLD, &request), MPI_SUCCESS);
        meet();
        result = MPI_Wait(&request, &status);
    } else {
        meet();
        result = MPI_Recv(data, room, MPI_BYTE, partner, TAG, WORLD, &status);
    }
    REQUIRE_EQUAL(class_of(result), MPI_ERR_TRUNCATE);
    REQUIRE_EQUAL(status.MPI_SOURCE, partner);
    REQUIRE_EQUAL(status.MPI_TAG, TAG);
    for (int at = room; at < size; at++) REQUIRE_EQUAL(data[at], 0);
    free(data);
}

static void truncate_message(int size, int room, bool receive_first) {
    if (is_sender) {
        send_too_much(size, receive_first);
    } else {
        receive_too_little(size, room, receive_first);
    }
    /* Nothing of it is left to spoil the next message. */
    (is_sender ? send_message : receive_message)(size, 1);
}

void truncation_fails_only_the_receive(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    for (int i = 0; i < SIZES; i++) {
        const int rooms[] = {0, sizes[i] / 2, sizes[i] - 1};
        for (int k = 0; k < LENGTH(rooms); k++) {
            truncate_message(sizes[i], rooms[k], true);
            truncate_message(sizes[i], rooms[k], false);
        }
    }
}

/* The pending receive takes over the memory of one that failed before. */
void failed_waitall_keeps_pending_requests(void) {
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    int late = 0;
    if (is_sender) {
        send_message(8, 0);
        meet();
        send_message(8, 0);
        meet();
        MPI_Send(&ranks, 1, MPI_INT, partner, TAG + 1, WORLD);
        return;
    }
    char small[4];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Irecv(small, sizeof small, MPI_BYTE, partner, TAG, WORLD, &requests[0]);
    REQUIRE_EQUAL(class_of(MPI_Wait(&requests[0], MPI_STATUS_IGNORE)), MPI_ERR_TRUNCATE);

    MPI_Irecv(&late, 1, MPI_INT, partner, TAG + 1, WORLD, &requests[0]);
    MPI_Irecv(small, sizeof small, MPI_BYTE, partner, TAG, WORLD, &requests[1]);
    meet();
    REQUIRE(MPI_Waitall(2, requests, statuses) != MPI_SUCCESS);
    REQUIRE(requests[0] != MPI_REQUEST_NULL);
    meet();
    REQUIRE_EQUAL(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_SUCCESS);
    REQUIRE_EQUAL(late, ranks);
}

/* Each other tag differs from the largest in one bit, so a bit that is lost makes two of them match. */
void largest_tag_matches_exactly(void) {
    int* bound = NULL;
    int found = 0;
    MPI_Comm_get_attr(WORLD, MPI_TAG_UB, &bound, &found);
    REQUIRE(found && *bound >= 32767);
    int tags[32];
    int count = 0;
    for (int bit = 0; bit < 31; bit++) {
        if (*bound & (1 << bit)) tags[count++] = *bound ^ (1 << bit);
    }
    tags[count++] = *bound;
    if (is_sender) {
        for (int i = 0; i < count; i++) MPI_Send(&tags[i], 1, MPI_INT, partner, tags[i], WORLD);
        MPI_Send(bound, 1, MPI_INT, partner, *bound, WORLD);
        return;
    }
    for (int i = count - 1; i >= -1; i--) {
        const int expected = i < 0 ? *bound : tags[i];
        int value = 0;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, partner, i < 0 ? MPI_ANY_TAG : expected, WORLD, &status);
        REQUIRE_STATUS(&status, partner, expected, sizeof value);
        REQUIRE_EQUAL(value, expected);
    }
}

void any_tag_ignores_collectives(void) {
    const int total = ranks * (ranks - 1) / 2;
    int value = -1;
    int sum = 0;
    MPI_Request wildcard;
    MPI_Request collective;
    MPI_Status status;
    MPI_Irecv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &wildcard);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, WORLD);
    REQUIRE_EQUAL(sum, total);
    MPI_Iallreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, WORLD, &collective);
    while (!is_complete(&collective)) REQUIRE(!has_arrived(MPI_ANY_TAG, &status));
    REQUIRE_EQUAL(sum, (long long)total * ranks);
    REQUIRE(!is_complete(&wildcard));
    MPI_Barrier(WORLD);

    MPI_Send(&rank, 1, MPI_INT, partner, TAG, WORLD);
    MPI_Wait(&wildcard, &status);
    REQUIRE_STATUS(&status, partner, TAG, sizeof value);
    REQUIRE_EQUAL(value, partner);
}

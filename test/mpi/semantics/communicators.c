/* A message stays within its communicator, and bears the sender's rank in it. */
#include "cases.h"

/* Every other communicator has its ranks reversed. */
void communicators_do_not_mix(void) {
    enum { COMMUNICATORS = 40 };
    MPI_Comm comms[COMMUNICATORS];
    MPI_Request sends[COMMUNICATORS];
    int values[COMMUNICATORS];
    int partners[COMMUNICATORS];
    for (int i = 0; i < COMMUNICATORS; i++) {
        MPI_Comm_split(WORLD, 0, i % 2 ? -rank : rank, &comms[i]);
        partners[i] = i % 2 ? ranks - 1 - partner : partner;
        values[i] = rank * COMMUNICATORS + i;
        MPI_Isend(&values[i], 1, MPI_INT, partners[i], TAG, comms[i], &sends[i]);
    }
    for (int i = COMMUNICATORS - 1; i >= 0; i--) {
        int value = -1;
        MPI_Status status;
        MPI_Recv(&value, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comms[i], &status);
        REQUIRE_STATUS(&status, partners[i], TAG, sizeof value);
        REQUIRE_EQUAL(value, partner * COMMUNICATORS + i);
    }
    MPI_Waitall(COMMUNICATORS, sends, MPI_STATUSES_IGNORE);
    for (int i = 0; i < COMMUNICATORS; i++) MPI_Comm_free(&comms[i]);
}

static void exchange_with(MPI_Comm comm, int peer, int source, int size) {
    char* out = message_of(size, size);
    char* in = allocate(size);
    MPI_Status status;
    MPI_Sendrecv(out, size, MPI_BYTE, peer, TAG, in, size, MPI_BYTE, source, TAG, comm, &status);
    REQUIRE_STATUS(&status, peer, TAG, size);
    CONSUME(in, size, size);
    free(out);
}

/* The senders form one group, and the receivers the other in reverse order. */
void intercommunicator_uses_remote_ranks(void) {
    const int pairs = ranks / 2;
    const int remote_partner = is_sender ? pairs - 1 - rank / 2 : rank / 2;
    MPI_Comm group;
    MPI_Comm inter;
    MPI_Comm merged;
    MPI_Comm_split(WORLD, is_sender, is_sender ? rank : -rank, &group);
    MPI_Intercomm_create(group, 0, WORLD, is_sender ? ranks - 1 : 0, TAG, &inter);
    for (int i = 0; i < SIZES; i++) {
        exchange_with(inter, remote_partner, remote_partner, sizes[i]);
        exchange_with(inter, remote_partner, MPI_ANY_SOURCE, sizes[i]);
    }

    int remote_sum = 0;
    MPI_Allreduce(&rank, &remote_sum, 1, MPI_INT, MPI_SUM, inter);
    REQUIRE_EQUAL(remote_sum, (long long)pairs * (is_sender ? pairs : pairs - 1));

    MPI_Intercomm_merge(inter, !is_sender, &merged);
    exchange_with(merged, remote_partner + (is_sender ? pairs : 0), MPI_ANY_SOURCE, KIB);
    MPI_Comm_free(&merged);
    MPI_Comm_free(&inter);
    MPI_Comm_free(&group);
}

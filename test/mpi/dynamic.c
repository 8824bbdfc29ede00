/* Checks jobs that grow, and communicators that are made to keep work apart.
 *
 * usage: mpi_dynamic CASE [SEED]
 */
#include "support.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char* program;

/* Each rank swaps a small and a large message with each rank of the other group. */
static void swap_with_all(MPI_Comm other) {
    int own_rank = 0;
    int peers = 0;
    MPI_Comm_rank(other, &own_rank);
    MPI_Comm_remote_size(other, &peers);
    for (int size = 8; size <= 2 * MIB; size *= 512) {
        char* out = fill(allocate(size), size, key_of(own_rank, size));
        MPI_Request* sends = (MPI_Request*)allocate(peers * sizeof(MPI_Request));
        for (int peer = 0; peer < peers; peer++) MPI_Isend(out, size, MPI_BYTE, peer, 1, other, &sends[peer]);
        for (int peer = 0; peer < peers; peer++) {
            char* in = allocate(size);
            MPI_Recv(in, size, MPI_BYTE, peer, 1, other, MPI_STATUS_IGNORE);
            VERIFY(in, size, key_of(peer, size));
            free(in);
        }
        for (int peer = 0; peer < peers; peer++) MPI_Wait(&sends[peer], MPI_STATUS_IGNORE);
        free(sends);
        free(out);
    }
}

/* Every rank adds to a counter in each, `rounds` times. */
static void count_in_a_window(MPI_Comm comm, int rounds) {
    const long one = 1;
    long* counter = NULL;
    int size = 0;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Comm_size(comm, &size);
    MPI_Win_allocate(sizeof one, sizeof one, MPI_INFO_NULL, comm, &counter, &window);
    *counter = 0;
    MPI_Win_fence(0, window);
    for (int i = 0; i < size * rounds; i++)
        MPI_Accumulate(&one, 1, MPI_LONG, i % size, 0, 1, MPI_LONG, MPI_SUM, window);
    MPI_Win_fence(0, window);
    REQUIRE_EQUAL(*counter, (long)size * rounds);
    MPI_Win_free(&window);
}

static void work_together(MPI_Comm other, bool comes_last) {
    MPI_Comm all = MPI_COMM_NULL;
    swap_with_all(other);
    MPI_Intercomm_merge(other, comes_last, &all);
    count_in_a_window(all, 100);
    MPI_Comm_free(&all);
    MPI_Comm_disconnect(&other);
}

static void spawned_ranks_join_in(void) {
    char* arguments[] = {(char*)__func__, NULL};
    MPI_Comm other = MPI_COMM_NULL;
    MPI_Comm_get_parent(&other);
    const bool is_child = other != MPI_COMM_NULL;
    if (!is_child)
        MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, WORLD, &other, MPI_ERRCODES_IGNORE);
    work_together(other, is_child);
}

static void port_serves_several_connections(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm half = MPI_COMM_NULL;
    MPI_Comm_split(WORLD, is_sender, rank, &half);
    for (int round = 0; round < 2; round++) {
        /* Open MPI 5 may hang at a port's second use, with any pml. */
        if (rank == 0 && round > 0 && IS_OPEN_MPI) MPI_Close_port(port);
        if (rank == 0 && (round == 0 || IS_OPEN_MPI)) MPI_Open_port(MPI_INFO_NULL, port);
        MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
        MPI_Comm other = MPI_COMM_NULL;
        (is_sender ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, half, &other);
        work_together(other, !is_sender);
    }
    if (rank == 0) MPI_Close_port(port);
    MPI_Comm_free(&half);
}

/* Only MPICH has the info key. The server makes no MPI call until its client has given up. */
static void call_that_timed_out_leaves_no_trace(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other = MPI_COMM_NULL;
    if (rank == 0) MPI_Open_port(MPI_INFO_NULL, port);
    MPI_Bcast(port, sizeof port, MPI_CHAR, 0, WORLD);
    MPI_Barrier(WORLD);
    if (rank == 1) {
        MPI_Info info = MPI_INFO_NULL;
        int error_class = 0;
        MPI_Info_create(&info);
        MPI_Info_set(info, "timeout", "1");
        MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
        MPI_Error_class(MPI_Comm_connect(port, info, 0, MPI_COMM_SELF, &other), &error_class);
        REQUIRE_EQUAL(error_class, MPI_ERR_PORT);
        MPI_Info_free(&info);
        REQUIRE(mkdir("given_up", S_IRWXU) == 0);
        /* An accept that took the first call would be stuck by now. */
        usleep(200000);
    } else {
        while (rmdir("given_up") != 0) usleep(1000);
    }
    (rank == 0 ? MPI_Comm_accept : MPI_Comm_connect)(port, MPI_INFO_NULL, 0, MPI_COMM_SELF, &other);
    work_together(other, rank == 1);
}

/* Rank 0 alone spawns two children. Returns whether this is one. */
static bool spawn_from_one_rank(const char* name, MPI_Comm* other) {
    char* arguments[] = {(char*)name, NULL};
    MPI_Comm_get_parent(other);
    if (*other != MPI_COMM_NULL) return true;
    if (rank == 0)
        MPI_Comm_spawn(program, arguments, 2, MPI_INFO_NULL, 0, MPI_COMM_SELF, other, MPI_ERRCODES_IGNORE);
    return false;
}

/* The children send while their parent makes no MPI call, and finalize without disconnecting. */
static void receive_outlasts_a_finalized_child(void) {
    MPI_Comm other = MPI_COMM_NULL;
    int value = rank;
    if (spawn_from_one_rank(__func__, &other)) {
        MPI_Send(&value, 1, MPI_INT, 0, 1, other);
        REQUIRE(rank == 0 || mkdir("sent", S_IRWXU) == 0);
        MPI_Recv(NULL, 0, MPI_INT, 0, 2, other, MPI_STATUS_IGNORE);
    } else if (rank == 0) {
        const char* transports = getenv("WEFT_TLS");
        /* TCP connects only while both sides make progress. */
        while (transports != NULL && strstr(transports, "tcp") == NULL && rmdir("sent") != 0) usleep(1000);
        for (int child = 0; child < 2; child++)
            MPI_Recv(&value, 1, MPI_INT, child, 1, other, MPI_STATUS_IGNORE);
        for (int child = 0; child < 2; child++) MPI_Send(NULL, 0, MPI_INT, child, 2, other);
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Status status;
        int flag = 0;
        MPI_Irecv(&value, 1, MPI_INT, 1, 3, other, &request);
        for (const double start = MPI_Wtime(); !flag && MPI_Wtime() - start < 0.5;)
            MPI_Test(&request, &flag, &status);
        MPI_Cancel(&request);
        MPI_Wait(&request, &status);
        MPI_Test_cancelled(&status, &flag);
        REQUIRE(flag);
    }
}

/* The next two are jobs of their own, which meet through the file `port`. */
static void serve_another_job(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other = MPI_COMM_NULL;
    if (rank == 0) {
        MPI_Open_port(MPI_INFO_NULL, port);
        FILE* file = fopen("port.new", "w");
        REQUIRE(file != NULL && fputs(port, file) >= 0 && fclose(file) == 0 &&
                rename("port.new", "port") == 0);
    }
    MPI_Comm_accept(port, MPI_INFO_NULL, 0, WORLD, &other);
    work_together(other, false);
}

static void call_another_job(void) {
    char port[MPI_MAX_PORT_NAME] = "";
    MPI_Comm other = MPI_COMM_NULL;
    FILE* file = fopen("port", "r");
    REQUIRE(file != NULL && fgets(port, sizeof port, file) != NULL && fclose(file) == 0);
    MPI_Comm_connect(port, MPI_INFO_NULL, 0, WORLD, &other);
    work_together(other, true);
}

static void one_host_shares_memory(void) {
    MPI_Comm host = MPI_COMM_NULL;
    int size = 0;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &size);
    REQUIRE_EQUAL(size, ranks);

    int* mine = NULL;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate_shared(sizeof *mine, sizeof *mine, MPI_INFO_NULL, host, &mine, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    REQUIRE_EQUAL(*mine, left);
    REQUIRE_EQUAL(mine[right - rank], rank);
    MPI_Win_free(&window);
    MPI_Comm_free(&host);
}

static void* use_communicator(void* argument) {
    const MPI_Comm* comm = argument;
    for (int round = 0; round < 200; round++) {
        const int size = 1 << round % 19;
        char* out = fill(allocate(size), size, key_of(rank, round));
        char* in = allocate(size);
        MPI_Sendrecv(out, size, MPI_BYTE, right, round, in, size, MPI_BYTE, MPI_ANY_SOURCE, round, *comm,
                     MPI_STATUS_IGNORE);
        VERIFY(in, size, key_of(left, round));
        free(in);
        free(out);
    }
    count_in_a_window(*comm, 1000);
    return NULL;
}

/* MPICH gives each communicator a virtual channel, as far as it has them. */
static void threads_use_their_own_communicators(void) {
    enum { THREADS = 5 };
    pthread_t threads[THREADS];
    MPI_Comm comms[THREADS];
    for (int i = 0; i < THREADS; i++) MPI_Comm_dup(WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, use_communicator, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++) REQUIRE(pthread_join(threads[i], NULL) == 0);
    for (int i = 0; i < THREADS; i++) MPI_Comm_free(&comms[i]);
}

/* Each merge numbers the ranks anew, while slow ones are still in the one before. */
static void merges_in_turned_orders_do_not_mix(void) {
    for (int round = 0; round < 60; round++) {
        const int left_size = 1 + round % (ranks - 1);
        const int is_left = rank < left_size;
        MPI_Comm group;
        MPI_Comm inter;
        MPI_Comm merged[4];
        MPI_Comm_split(WORLD, is_left, rank, &group);
        MPI_Intercomm_create(group, 0, WORLD, is_left ? left_size : 0, 0, &inter);
        for (int turn = 0; turn < 4; turn++) MPI_Intercomm_merge(inter, is_left == turn % 2, &merged[turn]);
        for (int turn = 0; turn < 4; turn++) {
            int first = rank;
            MPI_Bcast(&first, 1, MPI_INT, 0, merged[turn]);
            REQUIRE_EQUAL(first, turn % 2 == 0 ? 0 : left_size);
            MPI_Comm_free(&merged[turn]);
        }
        MPI_Comm_free(&inter);
        MPI_Comm_free(&group);
    }
}

#define CASE(name, ranks, threads) \
    { #name, name, ranks, MPI_THREAD_##threads }

static const Case cases[] = {
    CASE(spawned_ranks_join_in, TWO_OR_MORE_RANKS, SINGLE),
    CASE(port_serves_several_connections, PAIRS_OF_RANKS, SINGLE),
    CASE(call_that_timed_out_leaves_no_trace, TWO_RANKS, SINGLE),
    CASE(receive_outlasts_a_finalized_child, TWO_RANKS, SINGLE),
    CASE(serve_another_job, TWO_OR_MORE_RANKS, SINGLE),
    CASE(call_another_job, TWO_OR_MORE_RANKS, SINGLE),
    CASE(merges_in_turned_orders_do_not_mix, TWO_OR_MORE_RANKS, SINGLE),
    CASE(one_host_shares_memory, TWO_OR_MORE_RANKS, SINGLE),
    CASE(threads_use_their_own_communicators, TWO_OR_MORE_RANKS, MULTIPLE),
};

int main(int argc, char** argv) {
    program = argv[0];
    return run_program(argc, argv, cases, LENGTH(cases));
}

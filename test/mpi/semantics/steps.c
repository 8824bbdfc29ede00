/* The steps that the cases share. */
#include "cases.h"

const int sizes[SIZES] = {1,       8,   KIB - 1,     KIB, KIB + 1, 32 * KIB - 1, 32 * KIB, 32 * KIB + 1,
                          MIB - 1, MIB, LARGEST_SIZE};

char* message_of(int size, int number) { return fill(allocate(size), size, key_of(rank, number)); }

void consume_at(const char* file, int line, char* data, int size, int number) {
    verify_at(file, line, data, size, key_of(partner, number));
    require_equal_at(file, line, "the byte after the message", data[size], 0);
    free(data);
}

void require_status_at(const char* file, int line, const MPI_Status* status, int source, int tag, int size) {
    int count = 0;
    int cancelled = 0;
    MPI_Get_count(status, MPI_BYTE, &count);
    MPI_Test_cancelled(status, &cancelled);
    require_equal_at(file, line, "the source", status->MPI_SOURCE, source);
    require_equal_at(file, line, "the tag", status->MPI_TAG, tag);
    require_equal_at(file, line, "the count", count, size);
    require_equal_at(file, line, "the cancelled flag", cancelled, 0);
}

void send_message(int size, int number) {
    char* data = message_of(size, number);
    MPI_Send(data, size, MPI_BYTE, partner, TAG, WORLD);
    free(data);
}

void receive_message(int size, int number) {
    char* data = allocate(size);
    MPI_Status status;
    MPI_Recv(data, size, MPI_BYTE, partner, TAG, WORLD, &status);
    REQUIRE_STATUS(&status, partner, TAG, size);
    CONSUME(data, size, number);
}

void meet(void) {
    MPI_Sendrecv(NULL, 0, MPI_BYTE, partner, SIGNAL_TAG, NULL, 0, MPI_BYTE, partner, SIGNAL_TAG, WORLD,
                 MPI_STATUS_IGNORE);
}

bool is_complete(MPI_Request* request) {
    int complete = 0;
    MPI_Test(request, &complete, MPI_STATUS_IGNORE);
    return complete;
}

int class_of(int error) {
    int error_class = 0;
    MPI_Error_class(error, &error_class);
    return error_class;
}

void attach_buffer(int messages, int size) {
    const int room = messages * (size + MPI_BSEND_OVERHEAD);
    MPI_Buffer_attach(allocate(room), room);
}

void detach_buffer(void) {
    void* buffer = NULL;
    int room = 0;
    MPI_Buffer_detach(&buffer, &room);
    /* A message that was still read from here would show it. */
    explicit_bzero(buffer, room);
    free(buffer);
}

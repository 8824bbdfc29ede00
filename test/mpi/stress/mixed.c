/* Random sizes, layouts, send modes, wildcards and probes, checked against MPI's order rule. */
#include "cases.h"

enum { BATCH = 16, MESSAGES = 64 * BATCH };

typedef enum { POST, PROBE, MATCHED_PROBE, WAYS } Way;

typedef struct {
    uint64_t key;
    int tag;
    int block;
    int blocks;
    int stride;
    bool matched;
    char* data;
    MPI_Datatype type;
} Message;

static size_t payload_of(const Message* message) { return (size_t)message->blocks * message->block; }

static size_t span_of(const Message* message) { return (size_t)message->blocks * message->stride; }

/* Sender and receiver derive the same message from its number, and each picks its own layout. */
static Message plan(int sender, int number, bool strided) {
    static const int blocks[] = {1, 8, 24, 1000};
    uint64_t state = key_of(sender, number);
    Message message = {.key = state};
    message.tag = pick(&state, 4);
    message.block = blocks[pick(&state, LENGTH(blocks))];
    const int most_bytes = 1 << pick(&state, 23);
    message.blocks = pick(&state, most_bytes + 1) / message.block;
    message.stride = strided ? 2 * message.block : message.block;
    message.data = allocate(span_of(&message));
    MPI_Type_vector(message.blocks, message.block, message.stride, MPI_BYTE, &message.type);
    MPI_Type_commit(&message.type);
    return message;
}

static void discard(Message* message) {
    MPI_Type_free(&message->type);
    free(message->data);
}

/* The contents in the message's layout. The gaps and one byte past the end stay zero. */
static char* lay_out(const Message* message, char* data) {
    char* packed = fill(allocate(payload_of(message)), payload_of(message), message->key);
    for (size_t b = 0; b < (size_t)message->blocks; b++) {
        memcpy(data + b * message->stride, packed + b * message->block, message->block);
    }
    free(packed);
    return data;
}

static void check_envelope(const Message* message, const MPI_Status* status) {
    int size = 0;
    MPI_Get_elements(status, message->type, &size);
    REQUIRE_EQUAL(status->MPI_SOURCE, left);
    REQUIRE_EQUAL(status->MPI_TAG, message->tag);
    REQUIRE_EQUAL(size, payload_of(message));
}

static void check_contents(const Message* message) {
    char* expected = lay_out(message, allocate(span_of(message)));
    REQUIRE(memcmp(message->data, expected, span_of(message) + 1) == 0);
    free(expected);
}

/* Asks for a random outstanding tag, or any. MPI's order rule says which message must answer. */
static void receive_one(Message* in, MPI_Request* requests, Way way, uint64_t* state) {
    int wanted = pick(state, BATCH);
    while (in[wanted].matched) wanted = (wanted + 1) % BATCH;
    const int source = pick(state, 2) ? left : MPI_ANY_SOURCE;
    const int tag = pick(state, 3) ? in[wanted].tag : MPI_ANY_TAG;
    int k = 0;
    while (in[k].matched || (tag != MPI_ANY_TAG && tag != in[k].tag)) k++;
    in[k].matched = true;

    MPI_Status status;
    if (way == MATCHED_PROBE) {
        MPI_Message found;
        MPI_Mprobe(source, tag, WORLD, &found, &status);
        check_envelope(&in[k], &status);
        MPI_Imrecv(in[k].data, 1, in[k].type, &found, &requests[k]);
        return;
    }
    if (way == PROBE) {
        MPI_Probe(source, tag, WORLD, &status);
        check_envelope(&in[k], &status);
    }
    MPI_Irecv(in[k].data, 1, in[k].type, source, tag, WORLD, &requests[k]);
}

/* Some receives are posted before the sends and the rest after. */
static void run_batch(int first, uint64_t* state) {
    Message in[BATCH];
    Message out[BATCH];
    MPI_Request receives[BATCH];
    MPI_Request sends[BATCH];
    MPI_Status statuses[BATCH];
    const int early = pick(state, BATCH + 1);
    for (int k = 0; k < BATCH; k++) in[k] = plan(left, first + k, pick(state, 3) == 0);
    for (int k = 0; k < early; k++) receive_one(in, receives, POST, state);
    for (int k = 0; k < BATCH; k++) {
        out[k] = plan(rank, first + k, pick(state, 3) == 0);
        lay_out(&out[k], out[k].data);
        (pick(state, 4) ? MPI_Isend : MPI_Issend)(out[k].data, 1, out[k].type, right, out[k].tag, WORLD,
                                                  &sends[k]);
    }
    for (int k = early; k < BATCH; k++) receive_one(in, receives, (Way)pick(state, WAYS), state);
    MPI_Waitall(BATCH, receives, statuses);
    MPI_Waitall(BATCH, sends, MPI_STATUSES_IGNORE);
    for (int k = 0; k < BATCH; k++) {
        check_envelope(&in[k], &statuses[k]);
        check_contents(&in[k]);
        discard(&in[k]);
        discard(&out[k]);
    }
}

/* Random batches round a ring. */
void mixed(void) {
    uint64_t state = key_of(rank, MESSAGES);
    for (int first = 0; first < MESSAGES; first += BATCH) run_batch(first, &state);
    report("seed=%llu messages_per_rank=%d", (unsigned long long)parameter, MESSAGES);
}

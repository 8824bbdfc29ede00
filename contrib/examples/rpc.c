/* A server that answers calls, and its client. A call is an active message, and so is its answer. Both sides
 * sleep while they have nothing to do.
 *
 *     cc rpc.c $(pkg-config --cflags --libs weft) -o rpc
 *     ./rpc server 7471 &
 *     ./rpc client 7471
 *     kill %1
 */
#define _POSIX_C_SOURCE 200809L

#include <arpa/inet.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

enum { CALL_SUM = 1, ANSWER = 2 };
enum { MAX_CALL_SIZE = 16 << 20 };

/* A call's header is its number, and its data the bytes to add up. The answer is all header. */
typedef struct {
    uint64_t number;
    uint64_t sum;
} Answer;

static weft_worker_t* worker;

static void check(weft_status_t status) {
    if (status >= 0) return;
    (void)fprintf(stderr, "rpc: %s\n", weft_last_error());
    exit(1);
}

static void* allocate(size_t size) {
    void* memory = calloc(1, size);
    if (memory != NULL) return memory;
    perror("rpc");
    exit(1);
}

static void progress_or_sleep(void) {
    if (weft_worker_progress(worker) == 0) check(weft_worker_wait(worker, -1));
}

/* ---- The server ---- */

/* It lasts until its endpoint has failed and its last call has ended. */
typedef struct {
    weft_endpoint_t* endpoint;
    unsigned users;
} Client;

/* A long call, whose data is on its way. */
typedef struct {
    Client* client;
    uint64_t number;
    size_t length;
    unsigned char data[];
} Call;

static unsigned clients;
static volatile sig_atomic_t stopping;

/* Also the endpoint's error callback, which is how a server learns that a client has left. */
static void release_client(void* user_data, weft_status_t status) {
    (void)status;
    Client* client = user_data;
    if (--client->users > 0) return;
    const weft_op_params_t params = {.size = sizeof params, .flags = WEFT_OP_FORCE};
    weft_endpoint_close(client->endpoint, &params, NULL);
    free(client);
    clients--;
}

static void on_caller(void* user_data, weft_caller_t* caller) {
    (void)user_data;
    Client* client = allocate(sizeof *client);
    client->users = 1;
    const weft_endpoint_params_t params = {
        .size = sizeof params, .on_error = release_client, .user_data = client};
    if (weft_caller_accept(caller, worker, &params, &client->endpoint) == WEFT_OK) {
        clients++;
    } else {
        free(client);
    }
}

/* weft copies the header, so nothing has to outlast the call. A client that has gone needs no answer. */
static void answer(weft_endpoint_t* endpoint, uint64_t number, const unsigned char* data, size_t length) {
    Answer reply = {.number = number};
    for (size_t i = 0; i < length; i++) reply.sum += data[i];
    weft_am_send(endpoint, ANSWER, &reply, sizeof reply, NULL, 0, NULL, NULL);
}

static void on_fetched(void* user_data, weft_status_t status) {
    Call* call = user_data;
    if (status == WEFT_OK) answer(call->client->endpoint, call->number, call->data, call->length);
    release_client(call->client, status);
    free(call);
}

/* A short call comes with its data. A long one is only announced, and weft moves it straight to a buffer of
 * the server's choice. */
static weft_status_t on_call(void* user_data, const weft_am_message_t* message) {
    (void)user_data;
    uint64_t number = 0;
    Client* client = message->reply != NULL ? weft_endpoint_user_data(message->reply) : NULL;
    if (client == NULL || message->header_length != sizeof number || message->length > MAX_CALL_SIZE)
        return WEFT_ERR_REJECTED;
    memcpy(&number, message->header, sizeof number);
    if (!(message->flags & WEFT_AM_RENDEZVOUS)) {
        answer(message->reply, number, message->data, message->length);
        return WEFT_OK;
    }

    Call* call = allocate(sizeof *call + message->length);
    *call = (Call){.client = client, .number = number, .length = message->length};
    client->users++;
    const weft_op_params_t params = {.size = sizeof params, .callback = on_fetched, .user_data = call};
    const weft_status_t status =
        weft_am_recv(worker, message->handle, call->data, call->length, &params, NULL);
    if (status != WEFT_IN_PROGRESS) on_fetched(call, status);
    return WEFT_OK;
}

/* After the first signal the server lets its clients finish. A second one ends it at once. */
static void on_signal(int number) {
    (void)number;
    stopping = true;
    weft_worker_signal(worker);
}

static void serve(const struct sockaddr_in* address) {
    const weft_handler_params_t handler = {.size = sizeof handler, .flags = WEFT_HANDLER_REPLY};
    check(weft_am_set_handler(worker, CALL_SUM, on_call, &handler));
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESETHAND};
    sigaction(SIGTERM, &action, NULL);

    const weft_listener_params_t params = {.size = sizeof params, .on_caller = on_caller};
    weft_listener_t* listener = NULL;
    check(weft_listener_create(worker, (const struct sockaddr*)address, sizeof *address, &params, &listener));
    const struct sockaddr* bound = NULL;
    size_t length = 0;
    check(weft_listener_address(listener, &bound, &length));
    printf("listening on port %u\n", ntohs(((const struct sockaddr_in*)bound)->sin_port));
    (void)fflush(stdout);

    while (!stopping) progress_or_sleep();
    weft_listener_destroy(listener);
    while (clients > 0) progress_or_sleep();
}

/* ---- The client ---- */

static weft_status_t on_answer(void* latest, const weft_am_message_t* message) {
    if (message->header_length == sizeof(Answer)) memcpy(latest, message->header, sizeof(Answer));
    return WEFT_OK;
}

/* An operation is done at once, has failed, or has given a request. */
static void finish(weft_status_t status, weft_request_t* request) {
    if (status == WEFT_IN_PROGRESS) status = weft_request_wait(request);
    weft_request_free(request);
    check(status);
}

static void call_server(const struct sockaddr_in* address) {
    static Answer latest;
    const weft_handler_params_t handler = {.size = sizeof handler, .user_data = &latest};
    check(weft_am_set_handler(worker, ANSWER, on_answer, &handler));
    weft_endpoint_t* server = NULL;
    check(weft_endpoint_connect(worker, (const struct sockaddr*)address, sizeof *address, NULL, &server));

    unsigned char* threes = memset(allocate(MAX_CALL_SIZE), 3, MAX_CALL_SIZE);
    weft_request_t* request = NULL;
    for (uint64_t number = 1, length = 16; length <= MAX_CALL_SIZE; number++, length *= 1024) {
        const weft_status_t status =
            weft_am_send(server, CALL_SUM, &number, sizeof number, threes, length, NULL, &request);
        finish(status, request);
        while (latest.number != number) {
            check(weft_endpoint_status(server));
            progress_or_sleep();
        }
        printf("%llu threes make %llu\n", (unsigned long long)length, (unsigned long long)latest.sum);
    }
    free(threes);
    const weft_status_t status = weft_endpoint_close(server, NULL, &request);
    finish(status, request);
}

int main(int argc, char** argv) {
    char* end = NULL;
    const unsigned long port = argc == 3 ? strtoul(argv[2], &end, 10) : 0;
    const bool is_server = argc == 3 && strcmp(argv[1], "server") == 0;
    if (argc != 3 || *end != '\0' || port > UINT16_MAX || (!is_server && strcmp(argv[1], "client") != 0)) {
        (void)fputs("usage: rpc server PORT | rpc client PORT\n", stderr);
        return 2;
    }
    const struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons((uint16_t)port), .sin_addr = {htonl(INADDR_LOOPBACK)}};

    weft_context_t* context = NULL;
    check(weft_context_create(NULL, &context));
    check(weft_worker_create(context, NULL, &worker));
    (is_server ? serve : call_server)(&address);
    weft_worker_destroy(worker);
    weft_context_destroy(context);
    return 0;
}

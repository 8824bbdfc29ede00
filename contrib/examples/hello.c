/* Two processes exchange tagged messages. They pass their addresses through a socket pair; an MPI has its
 * launcher for that.
 *
 *     cc hello.c $(pkg-config --cflags --libs weft) -o hello && ./hello
 */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/weft.h>

enum { GREETING = 7 };

static void check(weft_status_t status) {
    if (status >= 0) return;
    (void)fprintf(stderr, "hello: %s\n", weft_last_error());
    exit(1);
}

static void check_system(int worked) {
    if (worked) return;
    perror("hello");
    exit(1);
}

/* An operation is done at once, has failed, or has given a request. */
static void finish(weft_status_t status, weft_request_t* request) {
    if (status == WEFT_IN_PROGRESS) status = weft_request_wait(request);
    weft_request_free(request);
    check(status);
}

static weft_endpoint_t* reach_peer(weft_worker_t* worker, int line) {
    const void* mine = NULL;
    size_t length = 0;
    check(weft_worker_address(worker, &mine, &length));
    check_system(write(line, mine, length) > 0);

    char theirs[4096];
    const ssize_t received = read(line, theirs, sizeof theirs);
    check_system(received > 0);
    weft_endpoint_t* endpoint = NULL;
    check(weft_endpoint_create(worker, theirs, (size_t)received, NULL, &endpoint));
    return endpoint;
}

static void run(uint32_t rank, int line) {
    weft_context_t* context = NULL;
    weft_worker_t* worker = NULL;
    check(weft_context_create(NULL, &context));
    check(weft_worker_create(context, NULL, &worker));
    weft_endpoint_t* peer = reach_peer(worker, line);

    const char* greeting = rank == 0 ? "hello, child" : "hello, parent";
    weft_request_t* request = NULL;
    weft_status_t status = weft_tag_send(peer, greeting, strlen(greeting), GREETING, rank, NULL, &request);
    finish(status, request);

    char text[64];
    const weft_tag_filter_t from_anyone = {.tag = GREETING, .tag_mask = UINT64_MAX, .source_mask = 0};
    weft_tag_info_t info;
    status = weft_tag_recv(worker, text, sizeof text, &from_anyone, &info, NULL, &request);
    finish(status, request);
    printf("%u received \"%.*s\" from %u\n", rank, (int)info.length, text, info.source);

    status = weft_endpoint_close(peer, NULL, &request);
    finish(status, request);
    weft_worker_destroy(worker);
    weft_context_destroy(context);
}

int main(void) {
    int line[2];
    check_system(socketpair(AF_UNIX, SOCK_STREAM, 0, line) == 0);
    const pid_t child = fork();
    check_system(child >= 0);
    const uint32_t rank = child == 0 ? 1 : 0;
    close(line[1 - rank]);
    run(rank, line[rank]);
    int status = 0;
    if (child != 0) waitpid(child, &status, 0);
    return status != 0;
}

/* A ping-pong at the transport level, between two processes, or within one on the transport "self".
 *
 *     cc ping_pong.c $(pkg-config --cflags --libs weft) -o ping_pong && ./ping_pong tcp lo
 */
#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/transport.h>

enum { PING, PONG, ROUNDS = 1000 };

static const char ball[] = "ball";
static uint64_t pings; /* that have been answered */
static uint64_t pongs;

static void fail(const char* sentence) {
    (void)fprintf(stderr, "ping_pong: %s\n", sentence);
    exit(1);
}

static void check(weft_status_t status) {
    if (status < 0) fail(weft_last_error());
}

/* An entry of a pending queue: it runs again as long as it returns WEFT_ERR_NO_RESOURCE. */
static weft_status_t send_pong(void* unused, weft_lane_t* lane, weft_status_t status) {
    (void)unused;
    if (status == WEFT_OK) status = weft_lane_send_short(lane, PONG, pings, ball, sizeof ball, NULL);
    if (status == WEFT_OK) pings++;
    if (status != WEFT_ERR_NO_RESOURCE) check(status);
    return status;
}

static weft_status_t send_ping(void* unused, weft_lane_t* lane, weft_status_t status) {
    (void)unused;
    if (status == WEFT_OK) status = weft_lane_send_short(lane, PING, pongs, ball, sizeof ball, NULL);
    if (status != WEFT_ERR_NO_RESOURCE) check(status);
    return status;
}

static void send_now_or_later(weft_lane_t* lane, weft_pending_t entry) {
    if (entry(NULL, lane, WEFT_OK) == WEFT_ERR_NO_RESOURCE) check(weft_lane_enqueue(lane, entry, NULL, 0));
}

/* Each packet brings a lane to answer on, so the server never connects. */
static weft_status_t on_ping(void* unused, const weft_packet_t* packet) {
    (void)unused;
    send_now_or_later(packet->lane, send_pong);
    return WEFT_OK;
}

static weft_status_t on_pong(void* unused, const weft_packet_t* packet) {
    (void)unused;
    if (packet->header != pongs || packet->length != sizeof ball ||
        memcmp(packet->data, ball, sizeof ball) != 0)
        fail("the wrong ball came back");
    if (++pongs < ROUNDS) send_now_or_later(packet->lane, send_ping);
    return WEFT_OK;
}

static void on_error(void* unused, weft_status_t status) {
    (void)unused;
    if (pongs < ROUNDS) check(status);
}

static weft_interface_t* open_device(weft_context_t* context, const char* transport, const char* name) {
    weft_interface_t* interface = NULL;
    weft_device_info_t device = {.size = sizeof device};
    for (size_t index = 0; interface == NULL; index++) {
        if (weft_context_query_device(context, index, &device) != WEFT_OK)
            fail("no such device; see weft_info -d");
        if (strcmp(device.transport, transport) == 0 && strcmp(device.name, name) == 0)
            check(weft_interface_open(context, index, NULL, &interface));
    }
    check(weft_interface_set_handler(interface, PING, on_ping, NULL));
    check(weft_interface_set_handler(interface, PONG, on_pong, NULL));
    return interface;
}

/* A program that wants the lowest latency would spin instead of waiting. */
static void play(weft_interface_t* interface, const uint64_t* count) {
    while (*count < ROUNDS) {
        if (weft_interface_progress(interface) == 0) check(weft_interface_wait(interface, -1));
    }
}

static void run(const char* transport, const char* name, int line[2], int is_server, int is_client) {
    weft_context_t* context = NULL;
    check(weft_context_create(NULL, &context));
    weft_interface_t* interface = open_device(context, transport, name);
    if (is_server) {
        const void* address = NULL;
        size_t length = 0;
        check(weft_interface_address(interface, &address, &length));
        if (write(line[1], address, length) < 0) fail("cannot pass the address on");
    }
    close(line[1]);
    if (is_client) {
        char address[1024];
        const ssize_t length = read(line[0], address, sizeof address);
        if (length <= 0) fail("the server has given no address");
        const weft_lane_params_t params = {.size = sizeof params, .on_error = on_error};
        weft_lane_t* lane = NULL;
        check(weft_lane_connect(interface, address, (size_t)length, &params, &lane));
        send_now_or_later(lane, send_ping);
    }
    play(interface, is_client ? &pongs : &pings);
    if (is_client) printf("%d round trips on %s/%s\n", ROUNDS, transport, name);
    weft_interface_close(interface);
    weft_context_destroy(context);
}

int main(int count, char** arguments) {
    if (count != 3) fail("name a transport and a device, such as: shm memory");
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, line) != 0) fail("cannot create a socket pair");
    if (strcmp(arguments[1], "self") == 0) {
        run(arguments[1], arguments[2], line, 1, 1);
        return 0;
    }
    const pid_t server = fork();
    if (server < 0) fail("cannot fork");
    run(arguments[1], arguments[2], line, server == 0, server != 0);
    int status = 0;
    if (server != 0) waitpid(server, &status, 0);
    return status != 0;
}

/* Runs weft's benchmark engine between two processes, which set the test up over an exchange of their own:
 * here a pair of sockets, and in a runtime whatever its ranks use to find each other.
 *
 *     cc embed_perftest.c $(pkg-config --cflags --libs weft_perftest) && ./a.out */
#define _DEFAULT_SOURCE

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <weft/perftest.h>

static const char* send_bytes(void* line, const void* data, size_t length) {
    return send(*(int*)line, data, length, MSG_NOSIGNAL) < 0 ? strerror(errno) : NULL;
}

static const char* receive_bytes(void* line, void* data, size_t length, void (*idle)(void*), void* argument) {
    for (size_t filled = 0; filled < length;) {
        const ssize_t count =
            recv(*(int*)line, (char*)data + filled, length - filled, idle ? MSG_DONTWAIT : 0);
        if (count == 0) return "it has hung up";
        if (count > 0) {
            filled += (size_t)count;
        } else if (errno == EAGAIN && idle != NULL) {
            idle(argument);
        } else {
            return strerror(errno);
        }
    }
    return NULL;
}

static weft_status_t report(void* line, const weft_perftest_result_t* result) {
    (void)line;
    if (result->is_final)
        printf("%.0f round trips on %s, median %.3f us\n", (double)result->iterations, result->lane,
               result->p50 * 1e6);
    return WEFT_OK;
}

int main(void) {
    int ends[2];
    const pid_t child = socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 ? fork() : -1;
    if (child < 0) {
        perror("cannot start the server");
        return 1;
    }
    close(ends[child != 0]);
    const weft_perftest_job_t job = {.size = sizeof job,
                                     .role = child != 0 ? WEFT_PERFTEST_CLIENT : WEFT_PERFTEST_SERVER,
                                     .send = send_bytes,
                                     .receive = receive_bytes,
                                     .report = report,
                                     .user_data = &ends[child == 0]};
    const weft_perftest_params_t params = {.size = sizeof params,
                                           .test = "tag_lat",
                                           .flags = WEFT_PERFTEST_VERIFY,
                                           .iterations = 1000,
                                           .warm_up_iterations = 100};
    char reason[1024];
    if (weft_perftest_run(&job, child != 0 ? &params : NULL, reason, sizeof reason) != WEFT_OK) {
        (void)fprintf(stderr, "%s\n", reason);
        return 1;
    }
    int status = 0;
    return child != 0 && (waitpid(child, &status, 0) < 0 || status != 0);
}

/* The parts of the weft_perftest command, which is a thin layer on the engine. */
#ifndef WEFT_PERFTEST_COMMAND_H
#define WEFT_PERFTEST_COMMAND_H

#include "perftest.h"

typedef struct {
    Parameters parameters;
    const char* host; /* NULL for the server */
    const char* bind_address;
    const char* port;
    bool only_final;
    bool csv;
} Options;

/* Prints "weft_perftest: " and the message, and exits with the status. */
__attribute__((noreturn, format(printf, 2, 3))) void quit(int status, const char* format, ...);

/* Also pins the process. It exits after the help or a mistake. */
Options read_options(int argc, char** argv);

/* Both return a connected socket, or exit. */
int socket_accept(const char* address, const char* port);
int socket_connect(const char* host, const char* port);

/* `*descriptor` must outlast the exchange. */
Exchange socket_exchange(int* descriptor);

#endif

/* The text of --help. */
#include <stdio.h>

#include "command.h"

static const char usage[] =
    "usage: weft_perftest [OPTION...]                  the server\n"
    "       weft_perftest HOST -t TEST [OPTION...]     the client, which sends the server its parameters\n"
    "       weft_perftest --local -t TEST [OPTION...]  both, as two pinned processes\n"
    "       weft_perftest -l -t TEST [OPTION...]       one process that is its own peer\n"
    "       mpirun -n 2 weft_perftest -t TEST [OPTION...]\n"
    "\n"
    "The test:\n"
    "  -t TEST              one of those below\n"
    "  -s BYTES[,BYTES...]  the size of a message, or of each of its entries (8); k, M and G are units\n"
    "  -s FIRST:LAST        a sweep, doubling the size\n"
    "  -i BYTES             from the start of one entry to that of the next (no gaps)\n"
    "  -H BYTES             an active message's header: extra (0), but part of -s at the transport level "
    "(8)\n"
    "  -n COUNT             iterations of each thread; 0 for no limit (1000000)\n"
    "  --time TIME          stop after this long (no limit; in a sweep without -n, 0.25s)\n"
    "  -w COUNT             warm-up iterations, at most (10000)\n"
    "  --warm-up-time TIME  warm-up time, at most (0.1s)\n"
    "  -O COUNT             operations that may be outstanding (32 in most bandwidth tests, otherwise 1)\n"
    "  -T COUNT             threads, each with a worker of its own (1)\n"
    "  --shared-worker      the threads share one worker\n"
    "  -M MODE              the workers' thread mode: single, serialized or multi (single)\n"
    "  -E MODE              how to wait: poll or sleep (poll)\n"
    "  -m TYPE[,TYPE]       the sender's and the receiver's memory: host, private, shared, cuda,\n"
    "                       cuda-managed or cuda-host (host)\n"
    "  -o                   one-sided: the target of accesses makes no progress\n"
    "  -e                   handle failures, as weft always does\n"
    "  --verify             check every byte that arrives\n"
    "  --no-defer           when streaming, do not let a send wait to leave with the next ones\n"
    "  -b FILE              run each line: a name, and then options of a test; several files multiply\n"
    "\n"
    "At the protocol level, where WEFT_TLS and WEFT_NET_DEVICES choose the lanes:\n"
    "  -D LAYOUT[,LAYOUT]   the sender's and the receiver's data: contig or iov (contig)\n"
    "  -C                   receive with a wildcard tag\n"
    "  -U                   receive unexpected messages, after a probe\n"
    "  -r MODE              receive a stream into a buffer, or in place: recv or recv_data (recv)\n"
    "  -g HOST[:PORT]       the client's weft_perftest_daemon, for the offload mode\n"
    "  -G HOST[:PORT]       the server's, as the server reaches it\n"
    "\n"
    "At the transport level:\n"
    "  -x TRANSPORT         as weft_info -d lists it\n"
    "  -d DEVICE            likewise\n"
    "  -D LAYOUT            short, shortiov, bcopy or zcopy (short)\n"
    "  -W COUNT             messages that am_bw sends ahead of their acknowledgements (127)\n"
    "\n"
    "This process:\n"
    "  -c CPU[,CPU...]      bind it; with --local, the first half is the server's\n"
    "  -p PORT              the server's port; with 0 it picks one (13337)\n"
    "  --bind ADDRESS       where the server listens (0.0.0.0)\n"
    "\n"
    "Output:\n"
    "  -R RANK              the percentile in the first column of times (50)\n"
    "  --interval TIME      between interim reports (1s)\n"
    "  -f                   only the final figures\n"
    "  -v                   comma-separated values, in ucx_perftest's columns\n"
    "  --csv                comma-separated values, with all figures\n"
    "  --json               a JSON object on a line for each report\n"
    "  -h, --help           this text\n";

static void print_tests(const char* title, uint64_t level) {
    weft_perftest_test_t test = {.size = sizeof test};
    printf("\n%s\n", title);
    for (size_t i = 0; weft_perftest_query_test(i, &test) == WEFT_OK; i++) {
        if ((test.traits & WEFT_PERFTEST_TRANSPORT_LEVEL) == level)
            printf("  %-20s %s\n", test.name, test.summary);
    }
}

void print_help(void) {
    (void)fputs(usage, stdout);
    print_tests("Tests of the protocol level:", 0);
    print_tests("Tests of the transport level:", WEFT_PERFTEST_TRANSPORT_LEVEL);
}

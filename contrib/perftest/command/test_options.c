/* The options that describe a test, from the command line or a batch file. Each short one means what it does
 * in ucx_perftest. */
#define _GNU_SOURCE

#include <stdlib.h>
#include <string.h>

#include "command.h"

static void set_flag(weft_perftest_params_t* params, uint64_t flag, bool is_set) {
    params->flags = is_set ? params->flags | flag : params->flags & ~flag;
}

static void read_sizes(Entry* entry, char* text) {
    char* last = text;
    char* list = strsep(&last, ":");
    size_t* lengths = need(calloc(strlen(list) + 1, sizeof *lengths));
    entry->params.lengths = lengths;
    entry->params.entries = 0;
    while (list != NULL) lengths[entry->params.entries++] = read_bytes("-s", strsep(&list, ","));
    entry->last_size = last != NULL ? read_bytes("-s", last) : 0;
    if (last != NULL && (entry->params.entries > 1 || entry->last_size < lengths[0]))
        quit(USAGE_STATUS, "a sweep is -s FIRST:LAST, two sizes with the smaller one first");
}

static void read_layout(weft_perftest_params_t* params, char* text) {
    enum { CONTIGUOUS = WEFT_PERFTEST_ZERO_COPY + 1, VECTOR };
    const unsigned layout = read_choice("-D", strsep(&text, ","), "short shortiov bcopy zcopy contig iov");
    if (layout < CONTIGUOUS && text != NULL) quit(USAGE_STATUS, "only contig and iov take a second layout");
    params->layout = layout < CONTIGUOUS ? layout : WEFT_PERFTEST_SHORT;
    set_flag(params, WEFT_PERFTEST_SEND_VECTOR, layout == VECTOR);
    set_flag(params, WEFT_PERFTEST_RECEIVE_VECTOR,
             text != NULL && read_choice("-D", text, "contig iov") == 1);
}

static void read_memory(weft_perftest_params_t* params, char* text) {
    static const char types[] = "host private shared cuda cuda-managed cuda-host";
    params->send_memory = read_choice("-m", strsep(&text, ","), types);
    params->receive_memory = text != NULL ? read_choice("-m", text, types) : params->send_memory;
}

static void read_test(weft_perftest_params_t* params, const char* text) {
    params->test = find_test(text).name;
    if (params->test == NULL)
        quit(USAGE_STATUS, "-t takes one of the tests that --help lists, not \"%s\"", text);
}

static const char* read_name(const char* option, const char* text) {
    if (strlen(text) > 31 || strchr(text, ' ') != NULL)
        quit(USAGE_STATUS, "%s takes a name that weft_info -d lists, not \"%s\"", option, text);
    return text;
}

static bool read_switch(weft_perftest_params_t* params, int option) {
    switch (option) {
    case 'C': params->flags |= WEFT_PERFTEST_WILDCARD; break;
    case 'U': params->flags |= WEFT_PERFTEST_UNEXPECTED; break;
    case 'o': params->flags |= WEFT_PERFTEST_ONE_SIDED; break;
    case OPTION_VERIFY: params->flags |= WEFT_PERFTEST_VERIFY; break;
    case OPTION_NO_DEFER: params->flags |= WEFT_PERFTEST_NO_DEFER; break;
    case OPTION_SHARED_WORKER: params->flags |= WEFT_PERFTEST_ONE_WORKER; break;
    case 'e': break; /* weft always handles failures */
    default: return false;
    }
    return true;
}

static bool read_text(weft_perftest_params_t* params, int option, const char* text) {
    switch (option) {
    case 't': read_test(params, text); break;
    case 'x': params->transport = read_name("-x", text); break;
    case 'd': params->device = read_name("-d", text); break;
    case 'g': params->local_daemon = text; break;
    case 'G': params->remote_daemon = text; break;
    case 'w': params->warm_up_iterations = read_number("-w", text, INT64_MAX); break;
    case 'O': params->outstanding = read_number("-O", text, INT64_MAX); break;
    case 'W': params->window = read_number("-W", text, INT64_MAX); break;
    case 'T': params->threads = read_number("-T", text, INT32_MAX); break;
    case 'H': params->header = read_bytes("-H", text); break;
    case 'i': params->stride = read_bytes("-i", text); break;
    case 'R': params->percentile = read_percentile("-R", text); break;
    case 'M': params->thread_mode = read_choice("-M", text, "single serialized multi"); break;
    case 'E': set_flag(params, WEFT_PERFTEST_SLEEP, read_choice("-E", text, "poll sleep")); break;
    case 'r': set_flag(params, WEFT_PERFTEST_IN_PLACE, read_choice("-r", text, "recv recv_data")); break;
    case OPTION_TIME: params->seconds = read_seconds("--time", text); break;
    case OPTION_WARM_UP_TIME: params->warm_up_seconds = read_seconds("--warm-up-time", text); break;
    case OPTION_INTERVAL: params->interval = read_seconds("--interval", text); break;
    default: return read_switch(params, option);
    }
    return true;
}

bool read_test_option(Entry* entry, int option, const char* text) {
    if (option == 'n') {
        entry->params.iterations = read_number("-n", text, INT64_MAX);
        return entry->has_iterations = true;
    }
    if (option != 's' && option != 'D' && option != 'm') return read_text(&entry->params, option, text);
    char* copy = need(strdup(text));
    if (option == 's') read_sizes(entry, copy);
    if (option == 'D') read_layout(&entry->params, copy);
    if (option == 'm') read_memory(&entry->params, copy);
    free(copy);
    return true;
}

/* The parts of the weft_perftest command, which is a thin layer on the engine. */
#ifndef WEFT_PERFTEST_COMMAND_H
#define WEFT_PERFTEST_COMMAND_H

#include <stdbool.h>
#include <sys/types.h>

#include <weft/perftest.h>

enum { FAILURE_STATUS = 1, USAGE_STATUS = 2 };
enum { MAX_BATCHES = 8 };

/* It stands for a rank of 0, which to the engine is the default. */
#define LEAST_RANK 1e-100

/* One test, or with a sweep one for each size. Its strings and lengths are never freed. */
typedef struct {
    weft_perftest_params_t params;
    size_t last_size; /* of a sweep, and otherwise 0 */
    bool has_iterations;
    const char* names[MAX_BATCHES]; /* from each batch file */
    const char* origin;             /* the files and lines, or NULL */
} Entry;

typedef struct {
    Entry* entries;
    size_t count;
} Series;

typedef enum { TABLE, UCX_CSV, CSV, JSON } Format;

typedef struct {
    Entry entry;
    const char* batches[MAX_BATCHES];
    size_t batch_count;
    const char* host;
    const char* bind_address;
    const char* port;
    char* cpus;
    bool is_alone;
    bool is_local;
    bool only_final;
    Format format;
} Options;

/* ---- values.c: each exits after a mistake ---- */

/* The file and line whose options are being read, or NULL. */
extern const char* current_origin;

/* Prints "weft_perftest: ", the current origin and the message, and exits with the status. */
__attribute__((noreturn, format(printf, 2, 3))) void quit(int status, const char* format, ...);

/* Takes what an allocation has returned. */
void* need(void* memory);

uint64_t read_number(const char* option, const char* text, uint64_t most);
uint64_t read_bytes(const char* option, const char* text);
double read_seconds(const char* option, const char* text);
double read_percentile(const char* option, const char* text);

/* `words` has spaces between them. Returns the place of `text` among them. */
unsigned read_choice(const char* option, const char* text, const char* words);

/* ---- options.c, test_options.c, help.c ---- */

enum {
    OPTION_BIND = 256,
    OPTION_LOCAL,
    OPTION_CSV,
    OPTION_JSON,
    OPTION_VERIFY,
    OPTION_NO_DEFER,
    OPTION_TIME,
    OPTION_WARM_UP_TIME,
    OPTION_INTERVAL,
    OPTION_SHARED_WORKER
};

Options read_options(int argc, char** argv);

/* The options of a batch file's line, whose first word is its name. */
void read_line_options(Entry* entry, int count, char** words);

/* False if the option is not one of a test. */
bool read_test_option(Entry* entry, int option, const char* text);

void print_help(void);

/* ---- batch.c, series.c ---- */

/* Each entry of `series` with each line of the file. `depth` counts the files before. */
Series apply_batch(Series series, const char* path, size_t depth);

void series_add(Series* series, Entry entry);

/* The tests to run, each with one size. */
Series plan_series(const Options* options);

/* Its name is NULL if there is none. */
weft_perftest_test_t find_test(const char* name);

size_t entry_size(const Entry* entry);

/* The names with slashes between them, to be freed. */
char* entry_name(const Entry* entry);

static inline bool entry_stands_alone(const Entry* entry) { return entry->last_size == 0 && !entry->origin; }

static inline double entry_rank(const Entry* entry) {
    const double rank = entry->params.percentile;
    return rank == 0 ? 50 : rank == LEAST_RANK ? 0 : rank;
}

/* ---- report.c, table.c ---- */

#define MEBIBYTE (1024.0 * 1024.0)

typedef struct {
    const Options* options;
    const Series* series;
    const Entry* entry; /* that is running */
    bool has_heading;
    bool has_progress_line;
} Report;

void report_result(Report* report, const weft_perftest_result_t* result);

/* On a terminal. `result` is NULL before the first. */
void report_progress(Report* report, const weft_perftest_result_t* result);
void report_clear_progress(Report* report);

void table_print(Report* report, const weft_perftest_result_t* result);

/* ---- socket.c ---- */

enum { PORT_SIZE = 32 };

/* These three return a socket, or exit. */
int socket_listen(const char* address, const char* port, char real_port[PORT_SIZE]);
int socket_accept(int listener);
int socket_connect(const char* host, const char* port);

/* As in weft_perftest_job_t. */
const char* socket_send(int descriptor, const void* data, size_t length);
const char* socket_receive(int descriptor, void* data, size_t length, void (*idle)(void*), void* argument);

/* ---- placement.c ---- */

void pin_to_list(char* text);

/* Forks, and gives the child the first half of the list and the parent the rest. With no list, each thread
 * gets a core while there are enough. */
pid_t fork_pinned(char* text, uint64_t threads);

/* ---- launcher.c ---- */

/* 0 or 1 in a job of two ranks that a launcher has started, and -1 without a launcher or another rank. */
int launcher_rank(void);

enum { CARD_SIZE = 512 };

/* Gives rank 0's text, which has no spaces, to rank 1. It ends the launcher's part. */
void launcher_share(char card[CARD_SIZE]);

#endif

/* What the MPI test programs share: the table of cases, assertions, and data that can be checked. */
#ifndef TEST_MPI_SUPPORT_H
#define TEST_MPI_SUPPORT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define WORLD MPI_COMM_WORLD
#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

#ifdef OPEN_MPI
enum { IS_OPEN_MPI = true };
#else
enum { IS_OPEN_MPI = false };
#endif

enum { KIB = 1 << 10, MIB = 1 << 20 };

typedef enum { TWO_OR_MORE_RANKS, TWO_RANKS, PAIRS_OF_RANKS } Ranks;

typedef struct {
    const char* name;
    void (*run)(void);
    Ranks ranks;
    int thread_level;
} Case;

extern int rank;
extern int ranks;
extern int left; /* the neighbours on a ring of all ranks */
extern int right;
extern int partner; /* in a pair, the even rank is the sender */
extern bool is_sender;
extern uint64_t parameter; /* the number after the case's name, or 1; it also seeds the data */
extern double init_seconds;

/* The whole of main: `PROGRAM CASE [NUMBER]` runs a case, and `PROGRAM --list` names them. */
int run_program(int argc, char** argv, const Case* cases, int count);

/* Sets the figures in the line that rank 0 prints at the end. */
__attribute__((format(printf, 1, 2))) void report(const char* pattern, ...);

/* A failure ends the whole job. */
__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char* file, int line, const char* pattern,
                                                             ...);
void require_equal_at(const char* file, int line, const char* text, long long actual, long long expected);
void verify_at(const char* file, int line, const char* data, size_t size, uint64_t key);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s is false", #condition))
#define REQUIRE_EQUAL(actual, expected) require_equal_at(__FILE__, __LINE__, #actual, actual, expected)
#define VERIFY(data, size, key) verify_at(__FILE__, __LINE__, data, size, key)

double now(void);
int pick(uint64_t* state, int choices);
uint64_t key_of(int sender, uint64_t number);

/* Zeroed, with one more byte that shows an overrun. */
char* allocate(size_t size);

/* The contents depend on key and offset, so stale, shifted and swapped data all show. */
char* fill(char* data, size_t size, uint64_t key);

#endif

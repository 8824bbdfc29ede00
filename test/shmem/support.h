/* What the OpenSHMEM test programs share: their cases, symmetric memory, assertions, and data that can be
 * checked. */
#ifndef TEST_SHMEM_SUPPORT_H
#define TEST_SHMEM_SUPPORT_H

#include <shmem.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH(array) ((int)(sizeof(array) / sizeof *(array)))

enum { KIB = 1 << 10, MIB = 1 << 20, MOST_PES = 8, WORDS = 64, ARENA_BYTES = 4 * MIB };

/* A case starts with it zeroed in every PE, but for `sync`, which is ready for a collective. */
typedef struct {
    long words[WORDS];
    long sync[SHMEM_SYNC_SIZE];
    _Alignas(64) char source[ARENA_BYTES];
    char target[ARENA_BYTES];
} Arena;

/* It runs once with an arena on the heap, and once with a static one. A list ends with an empty case. */
typedef struct {
    const char* name;
    void (*run)(Arena* arena);
} Case;

#define CASE(name) \
    { #name, name }

extern const Case transfer_cases[], atomic_cases[], ordering_cases[], memory_cases[], collective_cases[],
    thread_cases[];

extern int me;
extern int pes;
extern int left; /* the neighbours on a ring of all PEs */
extern int right;
extern Arena* other_arena; /* the one of the other kind, prepared in the same way */
extern bool on_heap;

void take_places(void);
void run_case(const Case* chosen);

/* A failure ends the whole job. */
__attribute__((noreturn, format(printf, 3, 4))) void fail_at(const char* file, int line, const char* pattern,
                                                             ...);
void require_equal_at(const char* file, int line, const char* text, long long actual, long long expected);
void verify_at(const char* file, int line, const char* data, size_t size, uint64_t key);

#define REQUIRE(condition) ((condition) ? (void)0 : fail_at(__FILE__, __LINE__, "%s is false", #condition))
#define REQUIRE_EQUAL(actual, expected) require_equal_at(__FILE__, __LINE__, #actual, actual, expected)
#define VERIFY(data, size, key) verify_at(__FILE__, __LINE__, data, size, key)

uint64_t key_of(int pe, uint64_t number);

/* The contents depend on key and offset, so stale, shifted and swapped data all show. */
char* fill(char* data, size_t size, uint64_t key);
bool is_zero(const char* data, size_t size);

/* Zeroed, and not symmetric. */
char* allocate(size_t size);

#endif

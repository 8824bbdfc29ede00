/* GPU buffers in messages and windows. They are contiguous, which needs no MPI that was built for CUDA. */
#include <dlfcn.h>

#include "support.h"

static const size_t sizes[] = {8, 20 * KIB, 1200 * KIB};
static void* driver;

#define CUDA(name, types, ...) REQUIRE_EQUAL(((int(*) types)dlsym(driver, name))(__VA_ARGS__), 0)

/* After MPI_Init, as most programs do. */
static void start_cuda(void) {
    void* context = NULL;
    driver = dlopen("libcuda.so.1", RTLD_NOW);
    REQUIRE(driver != NULL);
    CUDA("cuInit", (unsigned), 0);
    CUDA("cuDevicePrimaryCtxRetain", (void**, int), &context, 0);
    CUDA("cuCtxSetCurrent", (void*), context);
}

static void copy(void* to, const void* from, size_t size) {
    CUDA("cuMemcpy", (void*, const void*, size_t), to, from, size);
    CUDA("cuCtxSynchronize", (void), );
}

static char* on_gpu(size_t size, uint64_t key) {
    char* bytes = NULL;
    char* image = fill(allocate(size), size, key);
    CUDA("cuMemAlloc_v2", (char**, size_t), &bytes, size);
    copy(bytes, image, size);
    free(image);
    return bytes;
}

static void verify_and_free(char* bytes, size_t size, uint64_t key) {
    char* image = allocate(size);
    copy(image, bytes, size);
    VERIFY(image, size, key);
    free(image);
    CUDA("cuMemFree_v2", (char*), bytes);
}

static void messages(void) {
    start_cuda();
    for (int i = 0; i < LENGTH(sizes); i++) {
        const int size = (int)sizes[i];
        char* message = on_gpu(size, key_of(rank, i));
        char* buffer = on_gpu(size, 0);
        MPI_Sendrecv(message, size, MPI_BYTE, right, 0, buffer, size, MPI_BYTE, left, 0, WORLD,
                     MPI_STATUS_IGNORE);
        verify_and_free(message, size, key_of(rank, i));
        verify_and_free(buffer, size, key_of(left, i));
    }
}

/* Each rank puts to the target, and gets that back. */
static void put_and_get(int size, bool is_dynamic, int target, int origin) {
    char* message = on_gpu(size, key_of(rank, 1));
    char* fetched = on_gpu(size, 0);
    char* memory = on_gpu(size, 0);
    MPI_Win window = MPI_WIN_NULL;
    MPI_Aint there = 0;
    if (is_dynamic) {
        const MPI_Aint here = (MPI_Aint)memory;
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &window);
        MPI_Win_attach(window, memory, size);
        MPI_Sendrecv(&here, 1, MPI_AINT, origin, 0, &there, 1, MPI_AINT, target, 0, WORLD, MPI_STATUS_IGNORE);
    } else {
        MPI_Win_create(memory, size, 1, MPI_INFO_NULL, WORLD, &window);
    }
    MPI_Win_fence(0, window);
    MPI_Put(message, size, MPI_BYTE, target, there, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Get(fetched, size, MPI_BYTE, target, there, size, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    verify_and_free(message, size, key_of(rank, 1));
    verify_and_free(fetched, size, key_of(rank, 1));
    verify_and_free(memory, size, key_of(origin, 1));
}

static void windows(void) {
    start_cuda();
    for (int i = 0; i < 2 * LENGTH(sizes); i++) {
        put_and_get((int)sizes[i / 2], i % 2 == 1, right, left);
        put_and_get((int)sizes[i / 2], i % 2 == 1, rank, rank);
    }
}

static void accumulates_refuse_gpu_operands(void) {
    enum { SIZE = 16 };
    start_cuda();
    char* bytes = on_gpu(SIZE, 1);
    int64_t word = 0;
    int64_t* memory = NULL;
    MPI_Win window = MPI_WIN_NULL;
    MPI_Win_allocate(SIZE, 1, MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_set_errhandler(window, MPI_ERRORS_RETURN);
    MPI_Win_lock_all(0, window);
    for (int count = 1; count <= 2; count++)
        REQUIRE(MPI_Accumulate(bytes, count, MPI_INT64_T, right, 0, count, MPI_INT64_T, MPI_SUM, window) !=
                MPI_SUCCESS);
    REQUIRE(MPI_Fetch_and_op(bytes, &word, MPI_INT64_T, right, 0, MPI_SUM, window) != MPI_SUCCESS);
    REQUIRE(MPI_Fetch_and_op(&word, bytes, MPI_INT64_T, right, 0, MPI_SUM, window) != MPI_SUCCESS);
    REQUIRE(MPI_Compare_and_swap(&word, bytes, &word, MPI_INT64_T, right, 0, window) != MPI_SUCCESS);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    verify_and_free(bytes, SIZE, 1);
}

int main(int argc, char** argv) {
    static const Case cases[] = {{"messages", messages, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
                                 {"windows", windows, TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE},
                                 {"accumulates_refuse_gpu_operands", accumulates_refuse_gpu_operands,
                                  TWO_OR_MORE_RANKS, MPI_THREAD_SINGLE}};
    return run_program(argc, argv, cases, LENGTH(cases));
}

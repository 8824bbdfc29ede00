/* The window that the checks run on, and the steps that they share. */
#include "cases.h"

MPI_Win win;
char* memory;
int flavor;

static MPI_Aint* bases;

MPI_Aint at(int target, size_t offset) { return bases[target] + (MPI_Aint)offset; }

void open_window(int new_flavor) {
    MPI_Aint base = 0;
    flavor = new_flavor;
    if (flavor == MPI_WIN_FLAVOR_ALLOCATE) {
        MPI_Win_allocate(WINDOW_SIZE, 1, MPI_INFO_NULL, WORLD, &memory, &win);
        memset(memory, 0, WINDOW_SIZE);
    } else if (flavor == MPI_WIN_FLAVOR_CREATE) {
        memory = allocate(WINDOW_SIZE);
        MPI_Win_create(memory, WINDOW_SIZE, 1, MPI_INFO_NULL, WORLD, &win);
    } else {
        memory = allocate(WINDOW_SIZE);
        MPI_Win_create_dynamic(MPI_INFO_NULL, WORLD, &win);
        MPI_Win_attach(win, memory, WINDOW_SIZE);
        MPI_Get_address(memory, &base);
    }
    bases = (MPI_Aint*)allocate(ranks * sizeof *bases);
    MPI_Allgather(&base, 1, MPI_AINT, bases, 1, MPI_AINT, WORLD);
}

void close_window(void) {
    REQUIRE_EQUAL(MPI_Win_free(&win), MPI_SUCCESS);
    if (flavor != MPI_WIN_FLAVOR_ALLOCATE) {
        REQUIRE_EQUAL(memory[WINDOW_SIZE], 0);
        free(memory);
    }
    free(bases);
}

static void run_on_each_flavor(void (*check)(void), bool locked) {
    static const int flavors[] = {MPI_WIN_FLAVOR_CREATE, MPI_WIN_FLAVOR_ALLOCATE, MPI_WIN_FLAVOR_DYNAMIC};
    for (int i = 0; i < LENGTH(flavors); i++) {
        open_window(flavors[i]);
        if (locked) MPI_Win_lock_all(0, win);
        check();
        if (locked) REQUIRE_EQUAL(MPI_Win_unlock_all(win), MPI_SUCCESS);
        close_window();
    }
}

void on_each_flavor(void (*check)(void)) { run_on_each_flavor(check, false); }
void locked_on_each_flavor(void (*check)(void)) { run_on_each_flavor(check, true); }

void meet(void) {
    REQUIRE_EQUAL(MPI_Win_flush_all(win), MPI_SUCCESS);
    MPI_Win_sync(win);
    MPI_Barrier(WORLD);
    MPI_Win_sync(win);
}

int class_of(int code) {
    int class = 0;
    MPI_Error_class(code, &class);
    return class;
}

MPI_Datatype committed(MPI_Datatype type) {
    MPI_Type_commit(&type);
    return type;
}

MPI_Datatype vector_of(int count, int length, int stride, MPI_Datatype element) {
    MPI_Datatype type;
    MPI_Type_vector(count, length, stride, element, &type);
    return committed(type);
}

MPI_Group group_of(int member) {
    MPI_Group all;
    MPI_Group one;
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 1, &member, &one);
    MPI_Group_free(&all);
    return one;
}

/* The cases of mpi_windows, and the window that they share. Starting a job takes longer than most checks, so
 * a case is a list of them. */
#ifndef TEST_MPI_WINDOWS_CASES_H
#define TEST_MPI_WINDOWS_CASES_H

#include "../support.h"

void active_target(void);
void passive_target(void);
void transfers(void);
void accumulates(void);
void attachments(void);
void errors(void);
void life_cycle(void);
void many_windows(void);
void threads(void);
void one_counter(void);

enum { WINDOW_SIZE = 2 * MIB };

extern MPI_Win win;
extern char* memory; /* this rank's part */
extern int flavor;

/* The displacement of a byte in a rank's part. */
MPI_Aint at(int target, size_t offset);

/* A zeroed window, whose errors are fatal. */
void open_window(int new_flavor);
void close_window(void);

/* Runs the check on a new window of each flavor. */
void on_each_flavor(void (*check)(void));

/* The same inside MPI_Win_lock_all. */
void locked_on_each_flavor(void (*check)(void));

/* Inside MPI_Win_lock_all: every rank then sees what each has done before. */
void meet(void);

#define CELLS(type) ((type*)memory)
#define REQUIRE_ERROR(call, class) REQUIRE_EQUAL(class_of(call), class)
int class_of(int code);

MPI_Datatype committed(MPI_Datatype type);

/* `count` blocks of `length` elements, `stride` elements apart. */
MPI_Datatype vector_of(int count, int length, int stride, MPI_Datatype element);

MPI_Group group_of(int member);

#endif

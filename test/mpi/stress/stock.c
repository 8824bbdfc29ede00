/* The parts of MPI that Open MPI's own components provide beside weft, or on top of it. */
#include "cases.h"

enum { SIZE = 256 * KIB };

/* Each rank reads the memory of the next one on its host. */
void shared_window(void) {
    MPI_Comm host;
    int place = 0;
    int places = 0;
    MPI_Comm_split_type(WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_rank(host, &place);
    MPI_Comm_size(host, &places);

    char* data = NULL;
    MPI_Win win;
    MPI_Win_allocate_shared(SIZE, 1, MPI_INFO_NULL, host, &data, &win);
    fill(data, SIZE, key_of(place, 0));
    MPI_Win_fence(0, win);
    const int next = (place + 1) % places;
    MPI_Aint size = 0;
    int unit = 0;
    MPI_Win_shared_query(win, next, &size, &unit, &data);
    VERIFY(data, SIZE, key_of(next, 0));
    MPI_Win_free(&win);
    MPI_Comm_free(&host);
    report("ranks_on_host=%d", places);
}

#ifdef MPI_MODE_CREATE
/* All ranks must have the same working directory. */
void file_io(void) {
    char* data = fill(allocate(SIZE), SIZE, key_of(rank, 0));
    MPI_File file;
    MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
    MPI_File_open(WORLD, "file_io.data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                  MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, (MPI_Offset)rank * SIZE, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_sync(file);
    MPI_File_read_at_all(file, (MPI_Offset)right * SIZE, data, SIZE, MPI_BYTE, MPI_STATUS_IGNORE);
    VERIFY(data, SIZE, key_of(right, 0));
    MPI_File_close(&file);
    free(data);
}
#endif

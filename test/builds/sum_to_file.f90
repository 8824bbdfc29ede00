! Each rank writes the sum of all ranks to its place in the file `sums`.
program sum_to_file
    use mpi_f08
    implicit none
    integer :: rank, total
    type(MPI_File) :: file

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_File_open(MPI_COMM_WORLD, 'sums', MPI_MODE_CREATE + MPI_MODE_WRONLY, MPI_INFO_NULL, file)
    call MPI_File_write_at_all(file, int(4 * rank, MPI_OFFSET_KIND), total, 1, MPI_INTEGER, MPI_STATUS_IGNORE)
    call MPI_File_close(file)
    call MPI_Finalize()
end program

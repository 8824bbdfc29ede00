/* Open MPI's installed internal headers ask for this one by its path in the source tree. */
#include <mpi.h>

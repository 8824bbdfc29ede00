/* Open MPI installs ompi/op/op.h without this header, from which it takes one macro. */
#ifndef MCA_COMMON_WEFT_FINT_2_INT_H
#define MCA_COMMON_WEFT_FINT_2_INT_H

#define OMPI_INT_2_FINT(value) ((MPI_Fint)(value))

#endif

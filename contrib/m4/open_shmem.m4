dnl Finds the OpenSHMEM of the Open MPI that WEFT_FIND_OPEN_MPI has found. Sets the conditional HAVE_OSHMEM and
dnl $oshmem_summary. OSHRUN is empty without it.
AC_DEFUN([WEFT_FIND_OPEN_SHMEM], [
    oshmem_problem=
    AS_IF([test -n "$ompi_problem"], [oshmem_problem="they need Open MPI"], [
        dnl Only beside mpirun, since other OpenSHMEM libraries use the same names.
        AC_PATH_PROG([OSHRUN], [oshrun], [], [$(AS_DIRNAME(["$MPIRUN"]))])
        AC_PATH_PROG([OSHCC], [oshcc], [], [$(AS_DIRNAME(["$MPIRUN"]))])
        oshmem_include=$("$OMPI_INFO" --path incdir --parsable | sed 's/^path:incdir://')
        OSHMEM_CPPFLAGS="-isystem $oshmem_include/openshmem"
        SHMEM_LIBS="$MPI_LIBS -loshmem"

        AC_LANG_PUSH([C])
        weft_saved_flags=$CPPFLAGS
        weft_saved_libs=$LIBS
        CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS $OSHMEM_CPPFLAGS -isystem $srcdir/mca/oshmem/forward"
        LIBS="$SHMEM_LIBS $LIBS"
        AC_CHECK_HEADER([oshmem/mca/spml/spml.h], [], [oshmem_problem="its internal headers are missing"],
            [#include "oshmem_config.h"])
        AC_CHECK_FUNC([shmem_init], [], [oshmem_problem="this Open MPI has no liboshmem"])
        CPPFLAGS=$weft_saved_flags
        LIBS=$weft_saved_libs
        AC_LANG_POP([C])
        AS_IF([test -z "$OSHRUN" || test -z "$OSHCC"], [oshmem_problem="this Open MPI has no oshrun or oshcc"])
    ])

    AS_IF([test -z "$oshmem_problem"], [oshmem_summary="$OMPI_VERSION ($OSHRUN)"], [
        oshmem_summary="no components: $oshmem_problem"
        OSHRUN= OSHCC= OSHMEM_CPPFLAGS= SHMEM_LIBS=
    ])
    AM_CONDITIONAL([HAVE_OSHMEM], [test -z "$oshmem_problem"])
    AC_SUBST([OSHMEM_CPPFLAGS])
    AC_SUBST([SHMEM_LIBS])
])

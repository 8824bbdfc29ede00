dnl Finds the Open MPI that the components are built for. Sets the conditional HAVE_OMPI and $ompi_summary.
AC_DEFUN([WEFT_FIND_OPEN_MPI], [
    AC_ARG_WITH([ompi], [AS_HELP_STRING([--with-ompi@<:@=PREFIX@:>@],
        [build the components for Open MPI 4.1, which must have its internal headers installed
         (default: if pkg-config finds it)])], [], [with_ompi=check])

    ompi_path=$PATH
    ompi_pkg_config_path=$PKG_CONFIG_PATH
    AS_CASE([$with_ompi], [yes|no|check], [], [
        ompi_path=$with_ompi/bin
        ompi_pkg_config_path=$with_ompi/lib/pkgconfig:$with_ompi/lib64/pkgconfig
    ])
    ompi_config() { PKG_CONFIG_PATH=$ompi_pkg_config_path $PKG_CONFIG "$[]@" ompi-c 2>/dev/null; }

    ompi_problem=
    OMPI_VERSION=$(ompi_config --modversion)
    AS_CASE([$with_ompi:$OMPI_VERSION],
        [no:*], [ompi_problem="not asked for"],
        [*:], [ompi_problem="not found; on Debian, install libopenmpi-dev"],
        [*:4.1.*], [],
        [ompi_problem="found $OMPI_VERSION, but the components need 4.1"])

    AS_IF([test -z "$ompi_problem"], [
        dnl On Debian the plain names may be MPICH's.
        AC_PATH_PROGS([MPIRUN], [mpirun.openmpi mpirun], [], [$ompi_path])
        AC_PATH_PROGS([MPICC], [mpicc.openmpi mpicc], [], [$ompi_path])
        AC_PATH_PROG([OMPI_INFO], [ompi_info], [false], [$ompi_path])
        OMPI_COMPONENT_DIR=$("$OMPI_INFO" --path pkglibdir --parsable | sed 's/^path:pkglibdir://')
        dnl As system headers, so that their warnings are not weft's.
        OMPI_CPPFLAGS=$(ompi_config --cflags | sed -E 's/(^| )-I/\1-isystem /g')
        MPI_LIBS=$(ompi_config --libs)
        OMPI_LIBS="$MPI_LIBS -lopen-pal"
        dnl On x86-64 Open MPI's inline free lists use a 16-byte compare-and-swap.
        WEFT_TRY_CXXFLAGS([for -mcx16], [-Werror -mcx16], [], [OMPI_CPPFLAGS="$OMPI_CPPFLAGS -mcx16"], [])
        AC_LANG_PUSH([C])
        weft_saved_flags=$CPPFLAGS
        CPPFLAGS="$CPPFLAGS $OMPI_CPPFLAGS"
        AC_CHECK_HEADER([ompi/mca/pml/pml.h], [],
            [ompi_problem="its internal headers are missing; configure it --with-devel-headers"],
            [#include "ompi_config.h"])
        CPPFLAGS=$weft_saved_flags
        AC_LANG_POP([C])
        AS_IF([test -z "$MPIRUN" || test -z "$OMPI_COMPONENT_DIR"],
            [ompi_problem="mpirun or ompi_info is missing; on Debian, install openmpi-bin"])
    ])

    AS_IF([test -z "$ompi_problem"], [ompi_summary="$OMPI_VERSION ($MPIRUN)"], [
        AS_CASE([$with_ompi], [no|check], [], [AC_MSG_ERROR([Open MPI: $ompi_problem])])
        ompi_summary="no components, and weft_run only with --ucp: $ompi_problem"
    ])
    AM_CONDITIONAL([HAVE_OMPI], [test -z "$ompi_problem"])
    AC_SUBST([OMPI_VERSION])
    AC_SUBST([OMPI_COMPONENT_DIR])
    AC_SUBST([OMPI_CPPFLAGS])
    AC_SUBST([OMPI_LIBS])
    AC_SUBST([MPI_LIBS])
])

AC_INIT([weft], [0.1.0])
AC_CONFIG_SRCDIR([include/weft/weft.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIR([contrib/m4])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects no-define])
AM_SILENT_RULES([yes])

: "${CFLAGS=-O2 -g}" "${CXXFLAGS=-O2 -g}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_RANLIB
AM_PROG_AR
AC_CHECK_TOOL([OBJCOPY], [objcopy])
AS_IF([test -z "$OBJCOPY"], [AC_MSG_ERROR([objcopy is missing; install binutils])])
PKG_PROG_PKG_CONFIG
AC_LANG([C++])

WEFT_TRY_CXXFLAGS([for C++20], [-std=c++20], [#include <span>
    std::span<int> view;], [], [AC_MSG_ERROR([$CXX lacks C++20; use GCC 12 or later])])
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.5], [],
    [AC_MSG_ERROR([hwloc 2.5 or later is missing; on Debian, install libhwloc-dev])])
AC_CHECK_LIB([numa], [mbind], [:], [AC_MSG_ERROR([libnuma is missing; on Debian, install libnuma-dev])])
WEFT_FIND_VERBS
AC_SUBST([WEFT_LIBS], ["$HWLOC_LIBS ${VERBS_LIBS:+$VERBS_LIBS }-lnuma -lstdc++ -ldl -lm -pthread"])
dnl Only the tools link these two.
PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [],
    [AC_MSG_ERROR([Jansson 2.11 or later is missing; on Debian, install libjansson-dev])])
PKG_CHECK_MODULES([PMIX], [pmix], [pmix_summary=yes PMIX_CFLAGS="$PMIX_CFLAGS -DHAVE_PMIX"],
    [pmix_summary="no weft_perftest under Open MPI's launcher; on Debian, install libpmix-dev"])
PKG_CHECK_MODULES([GTEST], [gtest_main], [gtest_summary=yes],
    [gtest_summary="no unit tests in make check; on Debian, install libgtest-dev"])
AM_CONDITIONAL([HAVE_GTEST], [test "$gtest_summary" = yes])

WEFT_BUILD_OPTIONS
WEFT_FIND_OPEN_MPI
WEFT_FIND_OPEN_SHMEM
WEFT_FIND_UCP

dnl The site file's path goes into the library, so it is expanded here.
WEFT_SITE_FILE=$(test "$prefix" = NONE && prefix=$ac_default_prefix; eval echo "\"$sysconfdir/weft.conf\"")
AC_SUBST([WEFT_SITE_FILE])

AC_CONFIG_FILES([Makefile weft.pc weft_perftest.pc lib/base/build.h
    contrib/cmake/weft-config.cmake contrib/cmake/weft-config-version.cmake])
AC_OUTPUT

cat <<SUMMARY

weft $PACKAGE_VERSION
  prefix       $prefix
  site file    $WEFT_SITE_FILE
  compiler     $CXX $CXXFLAGS $WEFT_LTO_FLAGS $WEFT_SANITIZE_FLAGS $WEFT_CHECK_FLAGS
  transports   self shm tcp$verbs_summary
  Open MPI     $ompi_summary
  OpenSHMEM    $oshmem_summary
  libucp       $ucp_summary
  PMIx         $pmix_summary
  GoogleTest   $gtest_summary
SUMMARY

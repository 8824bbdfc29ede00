# weft.m4: finds an installed weft, for any project that uses Autoconf.
# serial 1

# WEFT_CHECK([ACTION-IF-FOUND], [ACTION-IF-NOT-FOUND])
#
# Adds --with-weft[=PREFIX], and --with-ourlib as another name for it. Without a prefix, pkg-config's own
# search applies. If a program links with what it found, it substitutes
#
#   WEFT_CPPFLAGS       for the headers
#   WEFT_ARCHIVE        the path of libweft.a
#   WEFT_DEPENDENCIES   the libraries that must follow the archive
#   WEFT_EMBED_LDFLAGS  both as one word, which puts weft inside a shared library: libtool neither reorders it
#                       nor passes it on to those who link with that library
#
# and runs ACTION-IF-FOUND. Otherwise $weft_problem has the reason, and ACTION-IF-NOT-FOUND runs. By default
# that stops configure, as does any problem once the user has asked for weft. Later calls repeat no check.
AC_DEFUN([WEFT_CHECK], [
    AC_REQUIRE([_WEFT_OPTIONS])
    AS_IF([test -z "$weft_checked"], [weft_checked=yes; _WEFT_FIND])
    AS_IF([test -z "$weft_problem"], [m4_default([$1], [:])],
        [test "${with_weft:-no}" != no], [AC_MSG_ERROR([weft: $weft_problem])],
        [m4_default([$2], [AC_MSG_ERROR([weft: $weft_problem])])])
])

AC_DEFUN([_WEFT_OPTIONS], [
    AC_ARG_WITH([weft], [AS_HELP_STRING([--with-weft@<:@=PREFIX@:>@], [use the weft installed under PREFIX])])
    AC_ARG_WITH([ourlib], [AS_HELP_STRING([--with-ourlib@<:@=PREFIX@:>@], [the same as --with-weft])])
    AC_SUBST([WEFT_CPPFLAGS])
    AC_SUBST([WEFT_ARCHIVE])
    AC_SUBST([WEFT_DEPENDENCIES])
    AC_SUBST([WEFT_EMBED_LDFLAGS])
])

AC_DEFUN([_WEFT_FIND], [
    AS_IF([test "${with_weft-$with_ourlib}" != "${with_ourlib-$with_weft}"],
        [AC_MSG_ERROR([weft: --with-weft and --with-ourlib differ; give only one])])
    with_weft=${with_weft-$with_ourlib}
    AC_MSG_CHECKING([for weft])
    weft_problem=
    weft_pkg_config=${PKG_CONFIG:-pkg-config}
    weft_package=weft
    AS_CASE([$with_weft],
        [no], [weft_problem="it is switched off; give --with-weft=PREFIX"],
        [''|yes], [],
        [weft_package=
         for weft_file in "$with_weft"/lib*/pkgconfig/weft.pc "$with_weft"/lib/*/pkgconfig/weft.pc; do
             test -f "$weft_file" && weft_package=$weft_file && break
         done
         test -n "$weft_package" ||
             weft_problem="$with_weft has no lib/pkgconfig/weft.pc; give the prefix of weft's make install"])
    AS_IF([test -n "$weft_problem"], [],
        [! $weft_pkg_config --version >/dev/null 2>&1], [weft_problem="pkg-config is missing; install it"],
        [! $weft_pkg_config --exists "$weft_package"],
            [weft_problem="pkg-config does not find it; give --with-weft=PREFIX"],
        [_WEFT_LINK])
    AC_MSG_RESULT([${weft_problem:+no}$WEFT_ARCHIVE])
])

AC_DEFUN([_WEFT_LINK], [
    WEFT_CPPFLAGS=$($weft_pkg_config --cflags "$weft_package")
    WEFT_ARCHIVE=$($weft_pkg_config --variable=libdir "$weft_package")/libweft.a
    WEFT_DEPENDENCIES=$($weft_pkg_config --libs "$weft_package" | sed 's/.*-lweft *//; s/ *$//')
    WEFT_EMBED_LDFLAGS=$(echo "-Wl,--whole-archive,$WEFT_ARCHIVE,--no-whole-archive $WEFT_DEPENDENCIES" |
        sed 's/ -pthread/ -lpthread/g; s/ -Wl,/ /g; s/ -f[[^ ]]*//g; s/  */,/g')
    weft_saved_cppflags=$CPPFLAGS
    weft_saved_libs=$LIBS
    CPPFLAGS="$WEFT_CPPFLAGS $CPPFLAGS"
    LIBS="$WEFT_ARCHIVE $WEFT_DEPENDENCIES $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <weft/weft.h>]], [[return weft_version() == 0;]])], [], [
        weft_problem="a program does not link with $WEFT_ARCHIVE $WEFT_DEPENDENCIES; config.log tells why"
        WEFT_CPPFLAGS= WEFT_ARCHIVE= WEFT_DEPENDENCIES= WEFT_EMBED_LDFLAGS=
    ])
    CPPFLAGS=$weft_saved_cppflags
    LIBS=$weft_saved_libs
])

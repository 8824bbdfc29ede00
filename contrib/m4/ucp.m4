dnl UCX's headers, for the libucp in contrib/ucp. Nothing is linked with UCX.
AC_DEFUN([WEFT_FIND_UCP], [
    AC_ARG_WITH([ucp], [AS_HELP_STRING([--with-ucp@<:@=PREFIX@:>@], [build a libucp against the UCX headers there])])
    UCP_CPPFLAGS=-D_GNU_SOURCE
    AS_CASE([$with_ucp], [''|yes|no], [], [UCP_CPPFLAGS="$UCP_CPPFLAGS -isystem $with_ucp/include"])
    AS_IF([test $WEFT_HAS_VERBS = 1], [UCP_CPPFLAGS="$UCP_CPPFLAGS -DHAVE_VERBS"])
    have_ucp=no ucp_summary="no, as asked"
    AS_IF([test "$with_ucp" != no], [
        weft_cppflags=$CPPFLAGS CPPFLAGS="$CPPFLAGS $UCP_CPPFLAGS"
        AC_CHECK_DECL([UCP_OP_ATTR_FLAG_MULTI_SEND], [have_ucp=yes ucp_summary=yes],
            [ucp_summary="the headers of UCX 1.13 or later are missing; on Debian, install libucx-dev"
             AS_IF([test -n "$with_ucp"], [AC_MSG_ERROR([$ucp_summary])])
             ucp_summary="no: $ucp_summary"], [#include <ucp/api/ucp.h>])
        CPPFLAGS=$weft_cppflags
    ])
    UCP_LIBS=$(echo "$WEFT_LIBS" | sed 's/-lstdc++/-l:libstdc++.a/')
    AC_SUBST([UCP_CPPFLAGS])
    AC_SUBST([UCP_LIBS])
    AM_CONDITIONAL([HAVE_UCP], [test $have_ucp = yes])
])

dnl rdma-core, for the transports rc and ud. Version 36 is the first with ibv_query_qp_data_in_order.
AC_DEFUN([WEFT_FIND_VERBS], [
    AC_ARG_WITH([verbs], [AS_HELP_STRING([--without-verbs], [leave out InfiniBand and RoCE])])
    WEFT_HAS_VERBS=0
    AS_IF([test "$with_verbs" != no], [
        PKG_CHECK_MODULES([VERBS], [libibverbs >= 1.14.36 librdmacm], [WEFT_HAS_VERBS=1], [:])
    ])
    AS_IF([test $WEFT_HAS_VERBS = 1], [verbs_summary=" rc ud"],
        [test "$with_verbs" = no], [verbs_summary="; no RDMA, as asked" VERBS_LIBS=],
        [verbs_summary="rdma-core 36 or later is missing; on Debian, install libibverbs-dev and librdmacm-dev"
         AS_IF([test -n "$with_verbs"], [AC_MSG_ERROR([$verbs_summary])])
         verbs_summary="; no RDMA: $verbs_summary" VERBS_LIBS=])
    AC_SUBST([WEFT_HAS_VERBS])
    AM_CONDITIONAL([HAVE_VERBS], [test $WEFT_HAS_VERBS = 1])
])

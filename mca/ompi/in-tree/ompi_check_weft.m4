dnl OMPI_CHECK_WEFT(ACTION-IF-FOUND, ACTION-IF-SWITCHED-OFF): for each of weft's components.
AC_DEFUN([OMPI_CHECK_WEFT], [
    AS_IF([test "${with_weft-$with_ourlib}" = no], [$2], [
        WEFT_CHECK
        AS_IF([test "$enable_sparse_groups" = yes], [AC_MSG_ERROR([weft: leave out --enable-sparse-groups])])
        dnl The archive goes into libmpi alone, and liboshmem finds it there.
        AS_CASE([$OMPI_LIBMPI_EXTRA_LDFLAGS], [*libweft.a*], [],
            [OMPI_LIBMPI_EXTRA_LDFLAGS="$OMPI_LIBMPI_EXTRA_LDFLAGS $WEFT_EMBED_LDFLAGS"])
        OMPI_REQUIRE_ENDPOINT_TAG([PML])
        $1
    ])
])

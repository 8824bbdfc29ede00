dnl OMPI_CHECK_WEFT(ACTION-IF-FOUND, ACTION-IF-SWITCHED-OFF): for each of weft's components.
AC_DEFUN([OMPI_CHECK_WEFT], [
    AS_IF([test "${with_weft-$with_ourlib}" = no], [$2], [
        WEFT_CHECK
        AS_IF([test "$enable_sparse_groups" = yes], [AC_MSG_ERROR([weft: leave out --enable-sparse-groups])])
        dnl The archive goes into libmpi alone, and liboshmem finds it there. As one word, libtool neither
        dnl reorders it nor passes it on to those who link with libmpi.
        AS_IF([test -z "$ompi_weft_link"], [
            ompi_weft_link=$(echo "-Wl,--whole-archive,$WEFT_ARCHIVE,--no-whole-archive $WEFT_DEPENDENCIES" |
                sed 's/ -pthread/ -lpthread/; s/  */,/g')
            OMPI_LIBMPI_EXTRA_LDFLAGS="$OMPI_LIBMPI_EXTRA_LDFLAGS $ompi_weft_link"
        ])
        OMPI_REQUIRE_ENDPOINT_TAG([PML])
        $1
    ])
])

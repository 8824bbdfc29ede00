dnl WEFT_TRY_CXXFLAGS(WHAT, FLAGS, SOURCE, IF-IT-COMPILES, IF-NOT)
AC_DEFUN([WEFT_TRY_CXXFLAGS], [
    AC_MSG_CHECKING([$1])
    weft_saved_flags=$CXXFLAGS
    CXXFLAGS="$CXXFLAGS $2"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([[$3]])], [weft_works=yes], [weft_works=no])
    CXXFLAGS=$weft_saved_flags
    AC_MSG_RESULT([$weft_works])
    AS_IF([test $weft_works = yes], [$4], [$5])
])

dnl The switches for warnings, checks, sanitizers and link-time optimisation.
AC_DEFUN([WEFT_BUILD_OPTIONS], [
    AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [turn warnings into errors])])
    AC_ARG_ENABLE([debug], [AS_HELP_STRING([--enable-debug], [check every index and iterator; slower])])
    AC_ARG_ENABLE([sanitize], [AS_HELP_STRING([--enable-sanitize=LIST], [address,undefined or thread])])
    AC_ARG_ENABLE([lto], [AS_HELP_STRING([--disable-lto], [optimise each file alone; slower])])

    WEFT_WARNING_FLAGS="-Wall -Wextra"
    AS_IF([test "$enable_werror" = yes], [WEFT_WARNING_FLAGS="$WEFT_WARNING_FLAGS -Werror"])
    AS_IF([test "$enable_debug" = yes], [WEFT_CHECK_FLAGS=-D_GLIBCXX_ASSERTIONS])

    dnl A sanitizer's own symbols come from the program, not from a shared object.
    WEFT_NO_UNDEFINED=-Wl,-z,defs
    AS_CASE([$enable_sanitize], [''|no], [], [
        AS_IF([test "$enable_sanitize" = yes], [enable_sanitize=address,undefined])
        WEFT_SANITIZE_FLAGS="-fsanitize=$enable_sanitize -fno-sanitize-recover=all -fno-omit-frame-pointer"
        WEFT_NO_UNDEFINED=
        : "${enable_lto=no}"
    ])

    dnl Only GCC can finish link-time optimisation in a relocatable object, which the archive needs.
    WEFT_TRY_CXXFLAGS([for GCC's own flags], [-Werror -fno-gnu-unique], [], [
        WEFT_COMPILER_FLAGS=-fno-gnu-unique
        dnl The library's few fences order system calls and clock readings, which the sanitizer need not see.
        AS_CASE([$enable_sanitize], [*thread*], [WEFT_COMPILER_FLAGS="$WEFT_COMPILER_FLAGS -Wno-tsan"])
        AS_IF([test "$enable_lto" != no], [
            WEFT_LTO_FLAGS=-flto
            WEFT_PRELINK_FLAGS="-flinker-output=nolto-rel -flto-partition=none"
        ])
    ], [WEFT_PRELINK_FLAGS=-fno-sanitize=all])

    AC_SUBST([WEFT_WARNING_FLAGS])
    AC_SUBST([WEFT_CHECK_FLAGS])
    AC_SUBST([WEFT_SANITIZE_FLAGS])
    AC_SUBST([WEFT_NO_UNDEFINED])
    AC_SUBST([WEFT_COMPILER_FLAGS])
    AC_SUBST([WEFT_LTO_FLAGS])
    AC_SUBST([WEFT_PRELINK_FLAGS])
])

dnl A user's project, which has copies of the installed examples beside this file.
AC_INIT([user], [1])
AM_INIT_AUTOMAKE([foreign])
AC_PROG_CC
WEFT_CHECK
AC_CONFIG_FILES([Makefile])
AC_OUTPUT

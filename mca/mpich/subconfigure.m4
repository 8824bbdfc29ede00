[#] start of __file__
dnl MPICH_SUBCFG_AFTER=src/mpid/ch4

AC_DEFUN([PAC_SUBCFG_PREREQ_]PAC_SUBCFG_AUTO_SUFFIX, [
    AS_CASE(["$device_name: $ch4_netmods"],
        ["ch4: weft"], [build_ch4_netmod_weft=yes],
        [ch4:*weft*], [AC_MSG_ERROR([weft: it must be the only netmod; give --with-device=ch4:weft])],
        [test "${with_weft-${with_ourlib-no}}" = no || AC_MSG_ERROR([weft: give --with-device=ch4:weft too])])
    AM_CONDITIONAL([BUILD_CH4_NETMOD_WEFT], [test "$build_ch4_netmod_weft" = yes])
    AM_COND_IF([BUILD_CH4_NETMOD_WEFT], [
        WEFT_CHECK
        AS_CASE([${with_ch4_shmmods-auto}], [auto|no|none], [with_ch4_shmmods=no],
            [AC_MSG_ERROR([weft: it carries the traffic within a host too; leave out --with-ch4-shmmods])])
        AS_CASE([${enable_ch4_mt-direct}], [direct], [],
            [AC_MSG_ERROR([weft: it relies on MPICH's locks; leave out --enable-ch4-mt])])
        AS_CASE([${enable_ch4_vci_method-default}], [default|zero|communicator], [],
            [AC_MSG_ERROR([weft: it gives each communicator one VCI; leave out --enable-ch4-vci-method])])
        AC_DEFINE([MPIDI_BUILD_CH4_LOCALITY_INFO], [1], [CH4 should build locality info])
    ])
])

AC_DEFUN([PAC_SUBCFG_BODY_]PAC_SUBCFG_AUTO_SUFFIX, [])

[#] end of __file__

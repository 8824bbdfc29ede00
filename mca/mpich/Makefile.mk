## The weft netmod, as a part of MPICH's Makefile.

if BUILD_CH4_NETMOD_WEFT
AM_CPPFLAGS += $(WEFT_CPPFLAGS)

mpi_core_sources += \
	src/mpid/ch4/netmod/weft/common_weft_lock.c \
	src/mpid/ch4/netmod/weft/func_table.c \
	src/mpid/ch4/netmod/weft/weft_access.c \
	src/mpid/ch4/netmod/weft/weft_allreduce.c \
	src/mpid/ch4/netmod/weft/weft_am.c \
	src/mpid/ch4/netmod/weft/weft_connect.c \
	src/mpid/ch4/netmod/weft/weft_door.c \
	src/mpid/ch4/netmod/weft/weft_errors.c \
	src/mpid/ch4/netmod/weft/weft_flush.c \
	src/mpid/ch4/netmod/weft/weft_generic.c \
	src/mpid/ch4/netmod/weft/weft_init.c \
	src/mpid/ch4/netmod/weft/weft_lock.c \
	src/mpid/ch4/netmod/weft/weft_peers.c \
	src/mpid/ch4/netmod/weft/weft_post_start.c \
	src/mpid/ch4/netmod/weft/weft_progress.c \
	src/mpid/ch4/netmod/weft/weft_recv.c \
	src/mpid/ch4/netmod/weft/weft_send.c \
	src/mpid/ch4/netmod/weft/weft_spawn.c \
	src/mpid/ch4/netmod/weft/weft_staged.c \
	src/mpid/ch4/netmod/weft/weft_window.c

## Hidden inside libmpi, it leaves a program free to link with a weft of its own.
external_ldflags += $(WEFT_EMBED_LDFLAGS) -Wl,--exclude-libs,libweft.a

## So that a newer archive is linked in.
$(lib_LTLIBRARIES): $(WEFT_ARCHIVE)
endif

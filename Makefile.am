## One Makefile for the whole tree. Each folder adds its part in a local.am.

AM_CPPFLAGS = -I$(srcdir)/include $(WEFT_CHECK_FLAGS)
AM_CFLAGS = $(WEFT_WARNING_FLAGS) $(WEFT_SANITIZE_FLAGS)
AM_CXXFLAGS = -std=c++20 $(WEFT_WARNING_FLAGS) $(WEFT_SANITIZE_FLAGS)
AM_LDFLAGS = $(WEFT_SANITIZE_FLAGS)
ARFLAGS = cr

pkginclude_HEADERS = include/weft/weft.h include/weft/transport.h
pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = weft.pc

EXTRA_DIST = autogen.sh LICENSE README.md docs .ci .clang-format .clang-tidy .editorconfig
CLEANFILES =

include lib/local.am
include mca/local.am
include contrib/local.am
include man/local.am
include test/local.am

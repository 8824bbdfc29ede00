#!/bin/sh
# Makes the configure script. A release tarball has it already.
set -eu
cd "$(dirname "$0")"
exec autoreconf --install --warnings=all,no-portability

# shellcheck shell=bash
# Sourced by the scripts that take a fresh clone to a built tree. Its messages go to standard error.

top=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck disable=SC2034  # for the scripts
base_packages=(g++ make autoconf automake pkg-config libhwloc-dev libnuma-dev libjansson-dev libibverbs-dev librdmacm-dev
    libopenmpi-dev openmpi-bin)
# shellcheck disable=SC2034  # for the scripts
soft_roce_packages=(qemu-system-x86 busybox-static cpio kmod xz-utils iproute2 ibverbs-providers)
# shellcheck disable=SC2034  # for the scripts
cache=${XDG_CACHE_HOME:-$HOME/.cache}/weft

say() { echo "${0##*/}: $*" >&2; }
die() { say "$*" && exit 2; }

# quietly LOG COMMAND...: appends the command's output to the log. If it fails, shows the log's end and exits.
quietly() {
    local log=$1
    shift
    "$@" >>"$log" 2>&1 </dev/null && return
    tail -n 30 "$log" >&2
    say "'$*' failed; the whole log is $log"
    exit 1
}

# install_packages PACKAGE...: those that are missing, by their Debian names.
install_packages() {
    local package log missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get)
    if ! command -v apt-get >/dev/null || ! command -v dpkg-query >/dev/null; then
        say "this is not Debian; going on as if you had installed its equivalents of: $*"
        return
    fi
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    if ((EUID != 0)); then
        command -v sudo >/dev/null || {
            say "there is no sudo; as root, run: apt-get install ${missing[*]}"
            exit 1
        }
        apt=(sudo "${apt[@]}")
    fi
    say "installing ${missing[*]}"
    log=$(mktemp)
    quietly "$log" "${apt[@]}" update
    quietly "$log" "${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
    rm "$log"
}

# build_source SOURCE DIRECTORY [CONFIGURE_ARGUMENT...]: its log is DIRECTORY/build.log.
build_source() {
    local source=$1 directory log stamp arguments
    mkdir -p "$2"
    directory=$(cd "$2" && pwd)
    shift 2
    log=$directory/build.log
    stamp=$directory/configure.arguments
    arguments=$(printf '%q ' "$source" "$@")
    say "building in $directory"
    : >"$log"
    [[ -x $source/configure && -f $source/Makefile.in ]] || quietly "$log" "$source/autogen.sh"
    if [[ ! -f $directory/Makefile || ! -f $stamp || $(<"$stamp") != "$arguments" ]]; then
        local was_configured=false
        [[ ! -f $directory/Makefile ]] || was_configured=true
        rm -f "$stamp"
        quietly "$log" env -C "$directory" "$source/configure" "$@"
        # make would keep objects that were compiled with the old flags.
        if $was_configured; then quietly "$log" make -C "$directory" clean; fi
        echo "$arguments" >"$stamp"
    fi
    quietly "$log" make -C "$directory" -j"$(nproc)"
}

# build_tree DIRECTORY [CONFIGURE_ARGUMENT...]: weft itself.
build_tree() { build_source "$top" "$@"; }

# mpi_in_tree SOURCE_DIR: prints its name and version, or nothing.
mpi_in_tree() {
    if [[ -f $1/maint/version.m4 ]]; then
        sed -n 's/^m4_define(\[MPICH_VERSION_m4\],\[\(.*\)\]).*/MPICH \1/p' "$1/maint/version.m4"
    elif [[ -f $1/VERSION && -d $1/ompi ]]; then
        echo "Open MPI $(sed -En 's/^(major|minor|release)=//p' "$1/VERSION" | paste -sd.)"
    fi
}

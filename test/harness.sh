# shellcheck shell=bash
# Sourced by the test scripts. They run in the build directory, with the source directory in $srcdir:
#
#     srcdir=../.. ../../test/mpi/semantics.test
#
# TEST_FILTER, a shell pattern, picks cases by name. A script fails if one of its cases did.
set -euo pipefail
export LC_ALL=C

# The caller's settings and the host's site file must not decide the results.
unset "${!WEFT_@}"
export WEFT_CONFIG_FILE=

# Nothing listens or sends outside this host.
export WEFT_NET_DEVICES=lo

srcdir=$(cd "${srcdir:?set srcdir to the top of the source tree}" && pwd)
# shellcheck disable=SC2034  # for the scripts
builddir=$PWD
scratch=$(mktemp -d)
readonly skip_status=77
passed_cases=0
failed_cases=0

end_script() {
    local status=$?
    rm -rf "$scratch"
    ((status == 0)) || exit "$status"
    ((failed_cases == 0)) || exit 1
    ((passed_cases > 0)) || exit "$skip_status"
}
trap end_script EXIT

# run_case NAME COMMAND...: the command runs in a subshell in an empty directory, and stops at its first
# error. If it exits with 77 it is skipped, and its last line is the reason.
run_case() {
    local name=$1 output=$scratch/output directory status
    shift
    # shellcheck disable=SC2053  # the filter is a pattern
    [[ $name == ${TEST_FILTER:-*} ]] || return 0
    directory=$(mktemp -d -p "$scratch")
    # Not `(...) || status=$?`, under which bash ignores -e.
    set +e
    (
        set -e
        cd "$directory"
        "$@"
    ) >"$output" 2>&1 </dev/null
    status=$?
    set -e
    if ((status == 0)); then
        passed_cases=$((passed_cases + 1))
        echo "[       OK ] $name"
    elif ((status == skip_status)); then
        echo "[  SKIPPED ] $name ($(tail -n 1 "$output"))"
    else
        failed_cases=$((failed_cases + 1))
        cat "$output"
        echo "exit status $status: $*"
        echo "[  FAILED  ] $name"
    fi
}

fail() {
    echo "$*" >&2
    exit 1
}

skip() {
    echo "$*" >&2
    exit "$skip_status"
}

# need_program NAME PACKAGE
need_program() {
    command -v "$1" >/dev/null || skip "$1 is missing; on Debian, install $2"
}

# Runs a command in a network that has only loopback.
own_network=(unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh)
need_own_network() { "${own_network[@]}" true || skip "network namespaces cannot be made here"; }

# skip_if_sanitized REASON
skip_if_sanitized() {
    if grep -q -- '-fsanitize=' "$builddir/weft.pc"; then skip "$1"; fi
}

# expect_line FILE REGEX
expect_line() {
    grep -Eq -- "$2" "$1" || fail "no line matches '$2' in:"$'\n'"$(cat "$1")"
}

# expect_no_line FILE REGEX
expect_no_line() {
    [[ -f $1 ]] || fail "$1 is missing"
    if grep -E -- "$2" "$1"; then fail "these lines of $1 match '$2'"; fi
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
    [[ $1 == "$2" ]] || fail "expected '$2', but got '$1'"
}

# eventually SECONDS COMMAND...: repeats the command until it succeeds. The limit only ends a hang.
eventually() {
    local end=$((SECONDS + $1))
    shift
    until "$@"; do
        ((SECONDS < end)) || return 1
        sleep 0.1
    done
}

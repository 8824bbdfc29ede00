# shellcheck shell=bash
# Starts the sides of weft_perftest, on loopback. Nothing in the tests depends on how fast they are.
# shellcheck source=test/harness.sh
. "${srcdir:=.}/test/harness.sh"

perftest=$builddir/bin/weft_perftest
# What the server and the client run under, and the server's address.
at_server=() at_client=() address=127.0.0.1

stop_all() { jobs -p | xargs -r kill 2>/dev/null || true; }

# start_listener NAME COMMAND...: sets `port`. Its id is that of its timeout, and its output goes to NAME.*.
start_listener() {
    trap stop_all EXIT
    : >"$1.log"
    timeout 120 "${@:2}" >"$1.log" 2>"$1.errors" &
    eventually 30 grep -q 'port [0-9]' "$1.log" || fail "$1 did not start: $(cat "$1.errors")"
    port=$(sed -n '1s/.* //p' "$1.log")
}

# start_server [OPTION...]
# shellcheck disable=SC2120  # some scripts give it none
start_server() {
    start_listener server "${at_server[@]}" "$perftest" --bind "$address" -p 0 "$@"
    server=$!
}

start_client() {
    timeout 120 "${at_client[@]}" "$perftest" "$address" -p "$port" "$@" >log 2>client.errors &
    client=$!
}

# expect_exit PROCESS STATUS
expect_exit() {
    local status=0
    wait "$1" || status=$?
    ((status == $2)) || fail "exit status $status in place of $2:"$'\n'"$(tail ./*.errors)"
}

# succeeds OPTION...
succeeds() {
    echo "$*"
    start_server
    start_client "$@"
    expect_exit "$client" 0
    expect_exit "$server" 0
    expect_equal "$(sed '/^Of all iterations: /d' server.errors client.errors)" ""
}

# both_fail REGEX OPTION...: with a server that has been started.
both_fail() {
    start_client "${@:2}"
    expect_exit "$client" 1
    expect_exit "$server" 1
    expect_line client.errors "$1"
    expect_line server.errors "$1"
    expect_equal "$(cat log)" ""
}

refused() {
    start_server
    both_fail "$@"
}

# alone OPTION...
alone() { timeout 120 "$perftest" -l "$@" >log; }

# is_mistake REGEX OPTION...
is_mistake() {
    local status=0
    "$perftest" "${@:2}" >log 2>errors || status=$?
    expect_equal "${*:2}: $status" "${*:2}: 2"
    expect_line errors "^weft_perftest: $1"
    expect_equal "$(cat log)" ""
}

# use TRANSPORT: for both levels. Sets `device`, which has the options of the transport level.
use() {
    export WEFT_TLS=$1
    device=(-x "$1" -d memory)
    # shellcheck disable=SC2034  # for the scripts
    [[ $1 != tcp ]] || device=(-x "$1" -d lo)
}

# expect_json FILTER: it holds for the list of the log's objects.
expect_json() {
    need_program jq jq
    jq --exit-status --slurp "$1" log >/dev/null || fail "'$1' does not hold for:"$'\n'"$(cat log)"
}

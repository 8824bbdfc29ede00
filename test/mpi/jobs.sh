# shellcheck shell=bash
# Sourced by the MPI test scripts: starts jobs on this host alone, and never without a time limit.
# shellcheck source=test/harness.sh
. "${srcdir:?set srcdir to the top of the source tree}/test/harness.sh"

export OMPI_MCA_oob_tcp_if_include=lo OMPI_MCA_btl=self,vader
if ((EUID == 0)); then export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1; fi
# Open MPI does not free all that it allocates.
export ASAN_OPTIONS=detect_leaks=0${ASAN_OPTIONS:+:$ASAN_OPTIONS}

weft_run=$builddir/test/weft_run
time_limit=${TEST_TIME_LIMIT:-120}

# launch RANKS [OPTION...] PROGRAM [ARGUMENT...]
# Ranks are not bound, or the jobs of a parallel `make check` would all sit on the first cores. Each job has
# its own session directory, because one mpirun may remove the shared one while another is making it.
launch() {
    TMPDIR=$PWD timeout --kill-after=10 "$time_limit" "$weft_run" --oversubscribe --bind-to none -n "$@"
}

# passes PROGRAM RANKS CASE [NUMBER]: runs a case of a test program, which leaves its output in ./log.
passes() {
    local program=$1 ranks=$2 name=$3
    launch "$ranks" "$builddir/test/mpi/$program" "${@:3}" 2>&1 | tee log
    expect_line log "^$name ok ranks=$ranks "
}

# expect_failure STATUS: that of launch, with the job's output in ./log.
expect_failure() {
    cat log
    (($1 != 0)) || fail "the job succeeded"
    (($1 != 124 && $1 != 137)) || fail "the job hung"
    expect_no_line log '^[a-z_]+ ok '
}

# job_fails RANKS [OPTION...]: leaves the output in ./log.
job_fails() {
    local status=0
    launch "$@" "$builddir/test/mpi/mpi_stress" exchange >log 2>&1 || status=$?
    expect_failure "$status"
}

# all_ranks_linger RANKS: whether ./log shows that the case linger is under way.
all_ranks_linger() {
    (($(grep -c '^mpi_stress: pid ' log) == $1))
}

# with NAME=VALUE COMMAND...
with() {
    export "${1?}"
    "${@:2}"
}

# run_on_each_transport NAME COMMAND...: a case with the default transports, and NAME/tcp without shared
# memory. $transport names the one that then joins the ranks.
run_on_each_transport() {
    transport=shm run_case "$@"
    transport=tcp run_case "$1/tcp" with WEFT_TLS=self,tcp "${@:2}"
}

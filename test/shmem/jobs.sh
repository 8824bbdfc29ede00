# shellcheck shell=bash
# Sourced by the OpenSHMEM test scripts.
# shellcheck source=test/mpi/jobs.sh
. "${srcdir:?set srcdir to the top of the source tree}/test/mpi/jobs.sh"

unset "${!SHMEM_@}" "${!SMA_@}"
oshrun=$(sed -n "s/^oshrun='\(.*\)'\$/\1/p" "$weft_run")
launcher=("$weft_run" --shmem)

need_oshrun() { [[ -n $oshrun ]] || skip "configure found no oshrun; use an Open MPI that has OpenSHMEM"; }

# shmem_job PES PROGRAM NAME [OPTION...]: as launch does it. Leaves the output in ./log.
shmem_job() {
    need_oshrun
    TMPDIR=$PWD timeout --kill-after=10 "$time_limit" "${launcher[@]}" --oversubscribe --bind-to none -n "$1" \
        "${@:4}" "$builddir/test/shmem/$2" "$3" 2>&1 | tee log
}

shmem_passes() {
    shmem_job "$@"
    expect_line log "^$3 ok pes=$1\$"
    expect_no_line log '(^|\] )weft[ :]'
}

shmem_fails() {
    local status=0
    shmem_job "$@" >/dev/null || status=$?
    expect_failure "$status"
}

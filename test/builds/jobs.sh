# shellcheck shell=bash
# Sourced by the tests of an MPI that has weft inside. contrib/check runs them in a folder that it keeps, with
#
#     mpi_prefix   where build-mpi has installed it
#     mpi_source   its source tree
#     mpi_wrapper  for an MPI that was built for UCX instead: the weft_run that starts its launcher
#
# Otherwise jobs start with the plain launcher, and with nothing that names weft.
# shellcheck source=test/mpi/jobs.sh
. "${srcdir:?}/test/mpi/jobs.sh"

export PATH=${mpi_prefix:?}/bin:$PATH
wrapper=()
[[ -z ${mpi_wrapper:-} ]] || wrapper=("$mpi_wrapper" --ucp)

if [[ -x $mpi_prefix/bin/mpichversion ]]; then
    suite=Mpich
    # Spawned ranks start on the same host, and call the launcher on loopback.
    mpiexec=("$mpi_prefix/bin/mpiexec" -launcher fork -host 127.0.0.1 -localhost 127.0.0.1)
else
    suite=OpenMpi$(ompi_info --version | sed -n '1s/^[^0-9]*\([0-9]*\).*/\1/p')
    export OMPI_MCA_btl=self
    mpiexec=("$mpi_prefix/bin/mpirun" --oversubscribe --bind-to none)
fi

# Open MPI 5's launcher takes loopback only where there is no other network.
isolated=()
if [[ $suite == OpenMpi5 ]]; then
    unset OMPI_MCA_oob_tcp_if_include
    export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
    isolated=("${own_network[@]}")
fi

mpiexec=("${wrapper[@]}" "${mpiexec[@]}")

is_mpich() { [[ $suite == *Mpich* ]]; }

launch() { TMPDIR=$PWD timeout --kill-after=10 "$time_limit" "${isolated[@]}" "${mpiexec[@]}" -n "$@"; }

# shellcheck shell=bash
# Sourced in place of jobs.sh: runs jobs on two simulated hosts, from a login node that has their switches.
#
#     alpha 10.0.N.1  railN ── alphaN ┐
#                                     ├ switchN    login node 10.0.0.254, on switch0 only
#     beta  10.0.N.2  railN ──  betaN ┘
#
# The script starts again as the login node, in namespaces of its own. So it cannot reach this machine's
# network, and however it ends, the kernel removes every process, device and mount that it made.
PATH=$PATH:/usr/sbin:/sbin
isolate=(unshare --net --pid --mount --uts --ipc --mount-proc --fork --kill-child)

if [[ ${1:-} != --isolated ]]; then
    login_node=("${isolate[@]}")
    ((EUID == 0)) || login_node+=(--map-root-user)
    if hosts_obstacle=$("${login_node[@]}" sh -ec 'command -v nsenter
        ip link add name switch type bridge; ip link add name near type veth peer name far' 2>&1); then
        exec setpriv --pdeathsig KILL "${login_node[@]}" "$BASH" "$0" --isolated
    fi
    hosts_obstacle="cannot simulate hosts, which takes namespaces, veth, iproute2 and util-linux: ${hosts_obstacle##*$'\n'}"
fi

# shellcheck source=test/mpi/jobs.sh
. "${srcdir:?set srcdir to the top of the source tree}/test/mpi/jobs.sh"

unset WEFT_NET_DEVICES OMPI_MCA_btl
export OMPI_MCA_oob_tcp_if_include=10.0.0.0/24 OMPI_MCA_plm_rsh_agent=$srcdir/test/mpi/enter-host
# One host cannot enter the other's PID namespace.
export OMPI_MCA_plm_rsh_no_tree_spawn=1
hosts=(alpha beta)
time_limit=60

# on HOST WORD...
on() { "$srcdir/test/mpi/enter-host" "$@"; }

# boot_host NAME KERNEL: weft tells hosts apart by their boot id, which no namespace covers. With the KERNEL
# "shared" the host keeps this machine's, as a container does.
boot_host() {
    local name=$1 kernel=$2
    cat /proc/sys/kernel/random/uuid >"$name.boot_id"
    # shellcheck disable=SC2016  # for the inner shell
    "${isolate[@]}" bash -ec '
        hostname "$1"
        mount -t tmpfs tmpfs session
        mount -t tmpfs tmpfs /dev/shm
        [[ $2 == shared ]] || mount --bind "$1.boot_id" /proc/sys/kernel/random/boot_id
        ip link set lo up
        : >"$1.up"
        # As process 1, this shell collects the orphans.
        sleep infinity & wait' boot "$name" "$kernel" >"$name.console" 2>&1 &
    eventually 10 test -e "$name.up" || fail "$name did not come up: $(cat "$name.console")"
    pgrep --parent $! >"$name.pid"
}

# A device that is set up takes a moment to report that it is running, and weft ignores it until then.
is_running() { [[ $(on "$1" ip -brief link show "$2") == *' UP '* ]]; }

add_rail() {
    local rail=$1 host number=0
    ip link add name "switch$rail" up type bridge
    for host in "${hosts[@]}"; do
        ip link add name "$host$rail" type veth peer name "rail$rail" netns "$(<"$host.pid")"
        ip link set "$host$rail" master "switch$rail" up
        on "$host" "ip address add 10.0.$rail.$((++number))/24 dev rail$rail && ip link set rail$rail up"
    done
    for host in "${hosts[@]}"; do eventually 10 is_running "$host" "rail$rail" || fail "rail$rail stays down"; done
}

# The switch drops everything, and neither host is told.
cut_rail() { ip link set "beta$1" nomaster; }

# The kernel frees a namespace's devices some time after its end, too late for the next case.
remove_hosts() {
    local file device
    for device in $(ip -brief link show | grep -Eo '^(switch|alpha|beta)[0-9]+'); do ip link delete "$device"; done
    for file in *.pid; do kill -KILL "$(<"$file")" || true; done
}

# on_hosts RAILS KERNEL COMMAND...: for run_case. Jobs of four ranks have 0 and 1 on alpha, 2 and 3 on beta.
on_hosts() {
    local rails=$1 kernel=$2 host rail
    [[ -z ${hosts_obstacle:-} ]] || skip "$hosts_obstacle"
    export HOSTS_DIRECTORY=$PWD OMPI_MCA_orte_default_hostfile=$PWD/hostfile
    trap remove_hosts EXIT
    mkdir session
    printf '%s slots=2\n' "${hosts[@]}" >hostfile
    ip link set lo up
    for host in "${hosts[@]}"; do boot_host "$host" "$kernel"; done
    for ((rail = 0; rail < rails; rail++)); do add_rail "$rail"; done
    ip address add 10.0.0.254/24 dev switch0
    "${@:3}"
}

# kernel_sent HOST DEVICE: in bytes, with all headers.
kernel_sent() { on "$1" cat /proc/net/dev | awk -v device="$2:" '$1 == device { print $10 }'; }

// Every setting: its name, its default, its help, and the member of Settings that it goes to.
#include <bit>

#include "base/build.h"
#include "base/setting_syntax.h"

namespace weft {
namespace {

template <auto member, auto parse, auto... limits>
bool into(std::string_view text, Settings& settings) {
    return parse(text, settings.*member, limits...);
}

// "auto" leaves the member empty.
template <auto member, auto parse, auto... limits>
bool auto_or_into(std::string_view text, Settings& settings) {
    (settings.*member).reset();
    return is_one_of(text, {"auto"}) || parse(text, (settings.*member).emplace(), limits...);
}

bool parse_scheme(std::string_view text, Settings& settings) {
    settings.scheme.reset();
    if (is_one_of(text, {"get_zcopy", "get_ppln", "get"})) settings.scheme = CopyMethod::receiver;
    if (is_one_of(text, {"put_zcopy", "put_ppln", "put"})) settings.scheme = CopyMethod::sender;
    if (is_one_of(text, {"rkey_ptr"})) settings.scheme = CopyMethod::mapped;
    if (is_one_of(text, {"am"})) settings.scheme = CopyMethod::staged;
    return settings.scheme || is_one_of(text, {"auto"});
}

constexpr std::array table = std::to_array<SettingDefinition>({
    {"WEFT_CONFIG_FILE", WEFT_SITE_FILE, "a path, or nothing for no file",
     "The site file. The default one may be missing; one that you name must exist.",
     into<&Settings::config_file, parse_text>},

    {"WEFT_TLS", "all", "all, a list such as self,shm, or ^ and a list to leave out",
     "The transports that weft may use. self reaches the worker itself; shm, also called sm, reaches the "
     "workers of this host; rc and ud, together called ib, reach others over InfiniBand and RoCE; tcp "
     "reaches all others.",
     into<&Settings::transports, parse_filter>},

    {"WEFT_NET_DEVICES", "all", "all, a list such as eth0,mlx5_0:1, or ^ and a list to leave out",
     "The network devices that weft may use and listen on. weft_info -d lists them. A name that this host "
     "lacks gives a warning.",
     into<&Settings::network_devices, parse_filter>},

    {"WEFT_RNDV_THRESH", "auto", "auto, inf, or a size such as 64k",
     "A message of this size or more waits at its sender until a receive matches it. auto takes the size "
     "from the transport's costs, and lets messages under 128k, or under 2m on one TCP rail, go ahead while "
     "their receiver finds that faster.",
     auto_or_into<&Settings::rendezvous_threshold, parse_size>},

    {"WEFT_RNDV_SCHEME", "auto", "auto, get_zcopy, put_zcopy, rkey_ptr or am",
     "How rendezvous messages reach this process: it reads them from the sender, the sender writes them, it "
     "copies them from a mapping of the sender's allocated region, or they come in messages. A scheme that "
     "cannot work for a message gives way: rkey_ptr to get_zcopy, that to put_zcopy, and that to am, which "
     "is all that tcp and ud have. get and get_ppln mean get_zcopy, and put and put_ppln mean put_zcopy. Any "
     "value but auto overrides WEFT_RNDV_COPY.",
     parse_scheme},

    {"WEFT_RNDV_COPY", "auto", "auto, receiver, both or staged",
     "How large messages reach this process from its own host: the receiver copies them, both sides copy "
     "a share each, or they are staged through shared memory. auto maps a sender's allocated region, and "
     "otherwise times its own transfers and takes the fastest. Vectors of short entries, generic datatypes "
     "and data that the kernel lets neither side copy are staged, unless they come from such a mapping.",
     [](std::string_view text, Settings& settings) {
         settings.copy_method.reset();
         return is_one_of(text, {"auto"}) ||
                parse_choice<CopyMethod>(text, std::span(copy_method_names).first(3), settings.copy_method);
     }},

    {"WEFT_MAX_RNDV_RAILS", "4", "a number from 1 to 4",
     "How many network lanes may share one rendezvous message.",
     into<&Settings::most_rails, parse_number<std::size_t>, 1U, 4U>},

    {"WEFT_MULTI_LANE_MAX_RATIO", "4", "a number from 1 to 1000",
     "A lane takes no share of a message if the fastest has more than this many times its bandwidth.",
     [](std::string_view text, Settings& settings) {
         return parse_number(text, settings.rail_ratio, 1.0, 1000.0);
     }},

    {"WEFT_UNEXPECTED_BUDGET", "256m", "inf, or a size such as 1g",
     "The memory that a worker spends on messages that no receive has matched yet. Past it, senders keep "
     "their data until it is received, so a program that relies on buffering may block.",
     into<&Settings::unexpected_budget, parse_size>},

    {"WEFT_KEEPALIVE_TIME", "20s", "a time from 2s to 600m",
     "A peer has failed when nothing has come from its host for this long, and an address that takes no "
     "connection for this long is given up. The host's kernel or adapter answers for a process that is busy "
     "or stopped; over ud, only one that is busy answers.",
     [](std::string_view text, Settings& settings) {
         return parse_time(text, settings.keepalive_time, Seconds(2));
     }},

    {"WEFT_SHM_POOL_SIZE", "4m", "a size from 0 to 1g",
     "The shared memory through which a worker sends all but its smallest messages, whatever its number "
     "of peers. Only the part in use takes memory.",
     [](std::string_view text, Settings& settings) {
         return parse_size(text, settings.shm_pool_size) && settings.shm_pool_size <= 1024 * MiB;
     }},

    {"WEFT_SHM_PTRACER", "y", "y or n",
     "Whether this process lets its parent and the parent's descendants trace it. Where the Yama security "
     "module is active, sibling processes need this to copy large messages in one step.",
     into<&Settings::shm_ptracer, parse_switch>},

    {"WEFT_TCP_PORT_RANGE", "0", "0 for any, a port, or a range such as 50000-50999",
     "The ports that workers listen on. Each worker of a host takes one on each network device.",
     into<&Settings::tcp_ports, parse_ports>},

    {"WEFT_TCP_LINGER", "20s", "a time from 0 to 600m, such as 500ms",
     "How long destroying a worker waits for peers that have stopped taking the data that it sent, over RDMA "
     "too. After that it warns, and on TCP leaves the rest to the kernel.",
     [](std::string_view text, Settings& settings) {
         return parse_time(text, settings.tcp_linger, Seconds(0));
     }},

    {"WEFT_IB_GID_INDEX", "auto", "auto, or a number from 0 to 255",
     "The entry of an RDMA port's GID table that weft uses. On RoCE, auto takes version 2 before version 1, "
     "and IPv4 before IPv6 before a link-local address. On InfiniBand it takes 0.",
     auto_or_into<&Settings::gid_index, parse_number<unsigned>, 0U, 255U>},

    {"WEFT_IB_PKEY", "auto", "auto, or a key from 0x1 to 0xffff",
     "The InfiniBand partition; the key's top bit is ignored. auto takes the first of which the port is a "
     "full member, or else its first.",
     auto_or_into<&Settings::partition_key, parse_partition_key>},

    {"WEFT_IB_SL", "0", "a number from 0 to 15",
     "The service level of RDMA packets. On RoCE its low three bits are the priority in a VLAN.",
     into<&Settings::service_level, parse_number<unsigned>, 0U, 15U>},

    {"WEFT_IB_TRAFFIC_CLASS", "0", "a number from 0 to 255",
     "The traffic class of RoCE packets, and of InfiniBand packets that have a global header. It is four "
     "times the DSCP value, plus the ECN bits.",
     into<&Settings::traffic_class, parse_number<unsigned>, 0U, 255U>},

    {"WEFT_IB_MTU", "4k", "256, 512, 1k, 2k or 4k",
     "The longest RDMA packet, for a fabric whose switches take less than its ports. A lane uses the least "
     "of this, the peer's setting and the two ports' own.",
     [](std::string_view text, Settings& settings) {
         return parse_size(text, settings.most_mtu) && std::has_single_bit(settings.most_mtu) &&
                settings.most_mtu >= 256 && settings.most_mtu <= 4 * KiB;
     }},

    {"WEFT_RC_MAX_PEERS", "256", "a number from 1 to 1000000",
     "In a job with more ranks, messages go over ud, and only large ones open a queue pair of rc.",
     into<&Settings::most_rc_peers, parse_number<std::size_t>, 1U, 1'000'000U>},

    {"WEFT_RC_RING", "auto", "auto, y or n",
     "Whether up to 16 busy peers on an RDMA port write their short messages into rings that this process "
     "polls, which is faster. auto does so if the adapter promises to write each message's bytes in order. "
     "With y on one that does not keep that order, messages arrive damaged.",
     auto_or_into<&Settings::polled_rings, parse_switch>},

    {"WEFT_RCACHE_MAX_SIZE", "8g", "inf, or a size such as 512m",
     "How much of the program's memory may stay registered with RDMA adapters between transfers, counting "
     "each adapter. With 0 none does, and weft does not use userfaultfd.",
     into<&Settings::pin_cache_size, parse_size>},

    {"WEFT_CUDA_DETECT", "auto", "auto, y or n",
     "Whether weft asks CUDA's driver what each buffer is, once the program has loaded that. auto does so on "
     "a host with an NVIDIA driver. With n, a buffer is host memory unless the caller names another kind.",
     auto_or_into<&Settings::detects_cuda, parse_switch>},

    {"WEFT_CUDA_IPC", "y", "y or n",
     "Whether large messages within a host are copied straight from the sender's GPU memory. With n they are "
     "staged, and no peer keeps an allocation open after it is freed.",
     into<&Settings::shares_gpu_memory, parse_switch>},

    {"WEFT_GPU_DIRECT_MAX_SIZE", "4g", "inf, or a size such as 128m",
     "How much GPU memory may stay registered with each RDMA adapter. A longer message is staged, and with 0 "
     "all are.",
     into<&Settings::gpu_pin_size, parse_size>},

    {"WEFT_RNDV_FRAG_SIZE", "512k", "a size from 16k to 256m",
     "The fragments in which a large message is staged from or to GPU memory.",
     [](std::string_view text, Settings& settings) {
         return parse_size(text, settings.fragment_size) && settings.fragment_size >= 16 * KiB &&
                settings.fragment_size <= 256 * MiB;
     }},

    {"WEFT_RNDV_FRAG_POOL_SIZE", "32m", "inf, or a size such as 8m",
     "The most that a worker spends on those fragments, in page-locked host memory and on each GPU. A pool "
     "holds at least one. A transfer that finds it empty is slower.",
     into<&Settings::fragment_pool_size, parse_size>},

    {"WEFT_RNDV_FRAG_MEM_TYPE", "host", "host or cuda",
     "Where the fragments lie that an RDMA adapter reads or writes. cuda keeps managed memory and vectors "
     "off the host, and gives way to host if the adapter takes no GPU memory.",
     [](std::string_view text, Settings& settings) {
         return parse_choice<bool>(text, std::array{"host", "cuda"}, settings.stages_on_gpu);
     }},

    {"WEFT_PROTO_INFO", "n", "y or n",
     "Whether to log the lanes to a peer, and the protocol for each message size with its estimated time. "
     "Peers that are reached alike are logged once.",
     into<&Settings::print_protocols, parse_switch>},

    {"WEFT_PRINT_COUNTERS", "n", "y or n",
     "Whether to log the counters of each lane when it ends, and those of each worker and interface when it "
     "is destroyed, whatever WEFT_LOG_LEVEL is.",
     into<&Settings::print_counters, parse_switch>},

    {"WEFT_STALL_REPORT", "0", "0 for none, or a time up to 600m, such as 30 or 500ms",
     "A worker that has moved nothing for this many seconds logs its pending operations, its unexpected "
     "messages and its credit with each peer, once and whatever WEFT_LOG_LEVEL is.",
     [](std::string_view text, Settings& settings) {
         return parse_time(text, settings.stall_time, Seconds(0));
     }},

    {"WEFT_LOG_LEVEL", "warn", "error, warn, info, debug or trace",
     "How much weft logs. info adds each connection and its end, and the bytes that each device carried; "
     "debug adds the copy method of each rendezvous; trace adds each packet that is sent or received.",
     [](std::string_view text, Settings& settings) {
         return parse_choice<LogLevel>(text, std::array{"error", "warn", "info", "debug", "trace"},
                                       settings.log_level);
     }},

    {"WEFT_LOG_FILE", "", "a path, or nothing for standard error",
     "The file that the log is appended to. %h stands for the host name and %p for the process id.",
     into<&Settings::log_file, parse_text>},
});

}  // namespace

std::span<const SettingDefinition> setting_table() { return table; }

}  // namespace weft

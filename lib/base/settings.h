// A context's settings. Later sources win: the defaults, the site file, the environment, the caller.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace weft {

enum class LogLevel { error, warn, info, debug, trace };

// How the payload of a rendezvous moves. WEFT_RNDV_COPY and the timed choice know the first three.
enum class CopyMethod : unsigned char { both, staged, receiver, sender, mapped };
inline constexpr std::array copy_method_names{"both", "staged", "receiver", "sender", "mapped"};

// A list such as "self,shm", "^shm" or "all".
struct NameFilter {
    std::vector<std::string> names;
    bool excludes = false;
    std::string origin{};  // such as a file and line, for a mistake that shows only later
};

// From 0 to 0 leaves the choice to the kernel.
struct PortRange {
    std::uint16_t first = 0;
    std::uint16_t last = 0;
};

struct Settings {
    std::string config_file;
    NameFilter transports;
    NameFilter network_devices;
    std::optional<std::size_t> rendezvous_threshold;
    std::optional<CopyMethod> copy_method;
    std::optional<CopyMethod> scheme;
    std::size_t most_rails = 1;
    double rail_ratio = 1;
    std::size_t unexpected_budget = 0;
    std::chrono::milliseconds keepalive_time{};
    std::size_t shm_pool_size = 0;
    bool shm_ptracer = false;
    PortRange tcp_ports;
    std::chrono::milliseconds tcp_linger{};
    std::optional<unsigned> gid_index;
    std::optional<std::uint16_t> partition_key;
    unsigned service_level = 0;
    unsigned traffic_class = 0;
    std::size_t most_mtu = 0;
    std::size_t most_rc_peers = 0;
    std::optional<bool> polled_rings;
    std::size_t pin_cache_size = 0;
    std::optional<bool> detects_cuda;
    bool shares_gpu_memory = false;
    std::size_t gpu_pin_size = 0;
    std::size_t fragment_size = 0;
    std::size_t fragment_pool_size = 0;
    bool stages_on_gpu = false;
    std::chrono::milliseconds stall_time{};
    bool print_protocols = false;
    bool print_counters = false;
    LogLevel log_level = LogLevel::warn;
    std::string log_file;

    std::vector<std::string> texts;     // each value as it was written, in the table's order
    std::vector<std::string> warnings;  // kept until there is a log

    std::optional<CopyMethod> pinned_method() const { return scheme ? scheme : copy_method; }
};

struct SettingDefinition {
    const char* name;
    const char* default_value;
    const char* syntax;
    const char* help;
    bool (*parse)(std::string_view text, Settings& settings);
};

// The parser, weft_info and weft-settings(5) all come from this table.
std::span<const SettingDefinition> setting_table();

// Both arguments are lists of "NAME=value" that end with nullptr, or are nullptr.
Settings load_settings(const char* const* environment, const char* const* overrides);

}  // namespace weft

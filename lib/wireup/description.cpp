// A selection in words: its lanes, and the protocol and the time for each size of message.
#include "wireup/description.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "wireup/roles.h"

namespace weft::wireup {
namespace {

namespace can = transport::can;
using transport::Profile;

constexpr std::size_t line_width = 96;

std::string in_words(Seconds time) {
    const double nanoseconds = time.count() * 1e9;
    if (nanoseconds < 999.5) return format("%.0f ns", nanoseconds);
    return nanoseconds < 999.5e3 ? format("%.3g us", nanoseconds / 1e3)
                                 : format("%.3g ms", nanoseconds / 1e6);
}

std::string speed_in_words(double bandwidth) {
    return bandwidth < 995e6 ? format("%.3g MB/s", bandwidth / 1e6) : format("%.1f GB/s", bandwidth / 1e9);
}

std::vector<Profile> rails_of(const Selection& selection, Role role) {
    std::vector<Profile> rails;
    for (const SelectedLane& lane : selection) {
        if (lane.serves(role) && rails.size() < most_rails) rails.push_back(lane.profile);
    }
    return rails;
}

// Taken from a real split of a large message, so that the two cannot differ.
std::string share_in_words(const Selection& selection, std::size_t lane, Role role) {
    constexpr std::size_t percent = 1024 * MiB;
    const std::vector<Profile> rails = rails_of(selection, role);
    const std::size_t rail = std::ranges::count_if(
        std::span(selection).first(lane), [&](const SelectedLane& each) { return each.serves(role); });
    if (rails.size() < 2 || rail >= rails.size()) return "";
    return format(" (%zu%%)", (stripe(rails, 100 * percent)[rail] + percent / 2) / percent);
}

std::string describe_lanes(const Machine& machine, const Selection& selection) {
    std::vector<std::string> labels;
    int width = 4;
    for (const SelectedLane& lane : selection) {
        labels.push_back(label_of(*machine.resources[lane.route.local].device));
        if (lane.profile.paths > 1) labels.back() += format(" path %d", lane.route.path + 1);
        width = std::max(width, static_cast<int>(labels.back().size()));
    }
    std::string text = format("  %-*s  %8s  %10s  roles\n", width, "lane", "latency", "bandwidth");
    for (std::size_t i = 0; i < selection.size(); i++) {
        const Profile& lane = selection[i].profile;
        const bool sends = lane.has(can::send);
        std::string line =
            format("  %-*s  %8s  %10s ", width, labels[i].c_str(), in_words(lane.costs.latency).c_str(),
                   speed_in_words(sends ? lane.costs.bandwidth : lane.costs.direct_bandwidth).c_str());
        const std::size_t indent = line.size();
        for (const RoleDefinition& role : role_table()) {
            if (!selection[i].serves(role.role)) continue;
            const std::string word = role.name + share_in_words(selection, i, role.role);
            if (line.size() > indent) line += ",";
            if (line.size() + word.size() > line_width)
                text += std::exchange(line, std::string(indent, ' ')) + "\n";
            line += " " + word;
        }
        text += line + "\n";
    }
    return text;
}

std::string describe_substitutes(const Selection& selection, const Needs& needs) {
    std::string text;
    for (const RoleDefinition& role : role_table()) {
        if (role.substitute == nullptr || !role.is_needed(needs) || !rails_of(selection, role.role).empty())
            continue;
        text += format("  %s: %s\n", role.name, role.substitute);
    }
    return text;
}

struct Protocol {
    std::size_t limit;  // it serves the sizes below
    std::string name;
    Seconds fixed;
    double bandwidth;
};

Protocol rendezvous(const Selection& selection, const Settings& settings) {
    std::vector<Profile> rails = rails_of(selection, Role::bulk_rma);
    const bool copies = !rails.empty() && rails[0].has(can::copy_directly);
    const bool is_direct = !rails.empty() && !(copies && settings.pinned_method() == CopyMethod::staged);
    if (!is_direct) rails = rails_of(selection, Role::bulk_messages);
    if (rails.empty()) rails.push_back(selection[0].profile);

    // The announcement, the answer and the payload each cross once.
    Protocol protocol{SIZE_MAX, "rendezvous, staged", 3 * message_time(selection[0].profile), 0};
    for (const Profile& rail : rails)
        protocol.bandwidth += is_direct ? rail.costs.direct_bandwidth : rail.costs.bandwidth;
    const transport::Costs& costs = rails[0].costs;
    if (is_direct) protocol.fixed += costs.direct_overhead;
    if (is_direct && !copies) {
        protocol.fixed += costs.registration;
        protocol.bandwidth =
            1 / (time_for(1, protocol.bandwidth).count() + costs.registration_per_byte.count());
    }
    if (is_direct || rails[0].has(can::lend)) {
        protocol.name = is_direct && copies ? "rendezvous by direct copy" : "rendezvous, zero-copy";
    }
    if (rails.size() > 1) protocol.name += format(" over %zu rails", rails.size());
    return protocol;
}

std::string describe_protocols(const Selection& selection, const Settings& settings) {
    const Profile& lane = selection[0].profile;
    const std::vector<Profile> rails = rails_of(selection, Role::bulk_rma);
    const bool has_rdma_beside = !lane.has(can::lend) && !rails.empty() && rails[0].does_rdma();
    const SizeLimits limits =
        has_rdma_beside ? size_limits(lane, rails[0], settings) : size_limits(lane, settings);
    const Seconds fixed = message_time(lane);
    const double bandwidth = lane.costs.bandwidth;
    const double segment = std::max(static_cast<double>(lane.max_buffered), 1.0);
    const double in_fragments = 1 / (time_for(1, bandwidth).count() + lane.costs.overhead.count() / segment);
    const bool lends = lane.has(can::lend);
    const std::array protocols{
        Protocol{limits.short_eager, "short", fixed, bandwidth},
        Protocol{limits.buffered_eager, "buffered", fixed, bandwidth},
        Protocol{limits.fragmented_eager, lends ? "eager, zero-copy" : "eager in fragments", fixed,
                 lends ? bandwidth : in_fragments},
        rendezvous(selection, settings)};

    std::string text = format("  %-22s  %-34s  estimated time\n", "tagged message, bytes", "protocol");
    std::size_t start = 0;
    for (const Protocol& protocol : protocols) {
        if (protocol.limit <= start) continue;
        const std::string sizes = protocol.limit == SIZE_MAX
                                      ? format("%zu and more", start)
                                      : format("%zu to %zu", start, protocol.limit - 1);
        text += format("  %-22s  %-34s  %s + size / %s\n", sizes.c_str(), protocol.name.c_str(),
                       in_words(protocol.fixed).c_str(), speed_in_words(protocol.bandwidth).c_str());
        start = protocol.limit;
    }
    return text;
}

}  // namespace

std::string describe(const Machine& machine, const Selection& selection, const Needs& needs,
                     const Settings& settings) {
    if (selection.empty()) return "  no lanes\n";
    return describe_lanes(machine, selection) + describe_substitutes(selection, needs) +
           describe_protocols(selection, settings);
}

std::string describe_gpu(const Selection& selection, const Settings& settings) {
    if (selection.empty()) return "";
    const std::size_t limit = size_limits(selection[0].profile, settings).gpu_eager;
    const std::vector<Profile> rails = rails_of(selection, Role::bulk_rma);
    std::string large = format("staged in fragments of %zu", settings.fragment_size);
    if (!rails.empty() && (rails[0].memory_types & transport::cuda_memory) != 0 &&
        settings.pinned_method() != CopyMethod::staged)
        large = (rails[0].does_rdma() ? "by RDMA, or else " : "from GPU to GPU, or else ") + large;

    std::string text = format("  %-22s  protocol\n", "from GPU memory, bytes");
    if (limit != 0) {
        const std::string sizes = limit == SIZE_MAX ? "0 and more" : format("0 to %zu", limit - 1);
        text += format("  %-22s  eager, with a copy for each piece\n", sizes.c_str());
    }
    if (limit != SIZE_MAX)
        text += format("  %-22s  rendezvous %s\n", format("%zu and more", limit).c_str(), large.c_str());
    return text;
}

}  // namespace weft::wireup

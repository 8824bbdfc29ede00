// Adding counters up, and showing them.
#include "protocol/counters.h"

#include <cinttypes>

#include "base/text.h"

namespace weft::protocol {
namespace {

struct Row {
    const char* name;
    Tally Counters::*own;
    weft_tally_t weft_counters_t::*shown;
};

constexpr std::array rows = std::to_array<Row>({
    {"sent short", &Counters::sent_short, &weft_counters_t::sent_short},
    {"sent buffered", &Counters::sent_buffered, &weft_counters_t::sent_buffered},
    {"sent zero-copy", &Counters::sent_zero_copy, &weft_counters_t::sent_zero_copy},
    {"sent rendezvous", &Counters::sent_rendezvous, &weft_counters_t::sent_rendezvous},
    {"received eager", &Counters::received_eager, &weft_counters_t::received_eager},
    {"received rendezvous", &Counters::received_rendezvous, &weft_counters_t::received_rendezvous},
    {"unexpected", &Counters::unexpected, &weft_counters_t::unexpected},
    {"GPU direct", &Counters::gpu_direct, &weft_counters_t::gpu_direct},
    {"GPU staged", &Counters::gpu_staged, &weft_counters_t::gpu_staged},
    {"GPU overlapped", &Counters::gpu_overlapped, &weft_counters_t::gpu_overlapped},
    {"GPU unstaged", &Counters::gpu_unstaged, &weft_counters_t::gpu_unstaged},
});

}  // namespace

void Counters::operator+=(const Counters& more) {
    for (const Row& row : rows) {
        (this->*row.own).messages += (more.*row.own).messages;
        (this->*row.own).bytes += (more.*row.own).bytes;
    }
    retries += more.retries;
    gpu_handles_opened += more.gpu_handles_opened;
}

weft_counters_t publish(const Counters& counters, const transport::Device* device,
                        transport::Traffic traffic) {
    weft_counters_t shown{};
    if (device != nullptr) {
        shown.transport = device->transport->name;
        shown.device = device->name.c_str();
    }
    shown.bytes_sent = traffic.sent;
    shown.bytes_received = traffic.received;
    for (const Row& row : rows) shown.*row.shown = {(counters.*row.own).messages, (counters.*row.own).bytes};
    shown.retries = counters.retries;
    shown.gpu_handles_opened = counters.gpu_handles_opened;
    return shown;
}

void print(const weft_counters_t& counters, std::string_view whose, const Log& log) noexcept {
    try {
        std::string lines;
        for (const Row& row : rows) {
            const auto [messages, bytes] = counters.*row.shown;
            if (messages != 0)
                lines +=
                    format("  %-20s %" PRIu64 " messages, %" PRIu64 " bytes\n", row.name, messages, bytes);
        }
        if (counters.gpu_handles_opened != 0)
            lines += format("  %-20s %" PRIu64 "\n", "GPU handles opened", counters.gpu_handles_opened);
        lines += format("  %-20s %" PRIu64 "\n  %-20s %" PRIu64 " bytes sent, %" PRIu64 " received\n",
                        "retries", counters.retries, "in all", counters.bytes_sent, counters.bytes_received);
        const std::string where =
            counters.transport != nullptr ? format(" on %s/%s", counters.transport, counters.device) : "";
        log.report("counters of " + std::string(whose) + where, lines);
    } catch (const std::bad_alloc&) {
        log.write(LogLevel::warn, "there is no memory to print the counters; query them instead");
    }
}

}  // namespace weft::protocol

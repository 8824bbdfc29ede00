// Shows each packet to the program's tracer, and to the log at trace level.
#pragma once

#include <weft/transport.h>

#include "base/log.h"
#include "protocol/raw/access.h"

namespace weft::protocol::raw {

class Tracer {
public:
    Tracer(Access& access, const Log& log, LogLevel level)
        : is_on_(level == LogLevel::trace), is_logging_(is_on_), access_(access), log_(log) {}

    bool is_on() const { return is_on_; }

    void set(weft_tracer_t callback, void* user_data) {
        callback_ = callback;
        user_data_ = user_data;
        is_on_ = is_logging_ || callback != nullptr;
    }

    [[gnu::cold]] void show(weft_direction_t direction, const weft_packet_t& packet) const;

private:
    bool is_on_;
    const bool is_logging_;
    weft_tracer_t callback_ = nullptr;
    void* user_data_ = nullptr;
    Access& access_;
    const Log& log_;
};

}  // namespace weft::protocol::raw

// Random numbers from the kernel.
#pragma once

#include <unistd.h>

#include "base/status.h"

namespace weft {

template <class Value>
Value random_value() {
    Value value{};
    if (getentropy(&value, sizeof value) != 0) throw system_error("get random bytes");
    return value;
}

}  // namespace weft

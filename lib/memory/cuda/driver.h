// CUDA, through its driver API. weft initialises nothing, and works only in contexts that the program has
// made.
#pragma once

#include "base/library_watch.h"
#include "base/log.h"
#include "memory/gpu/driver.h"

namespace weft::memory::cuda {

constexpr const char* library_name = "libcuda.so.1";

// Whether this process has the library, or this host a driver that it could load later.
bool is_on_this_host();

std::unique_ptr<Driver> open_driver(Library library, Log& log);

}  // namespace weft::memory::cuda

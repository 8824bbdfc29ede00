// Copying more than a cache line.
#include "base/copy.h"

namespace weft {

void copy_long(std::byte* to, const std::byte* from, std::size_t size) { std::memcpy(to, from, size); }

}  // namespace weft

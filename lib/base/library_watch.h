// Tells at the cost of two loads whether the program may have loaded a certain library. The loader appends to
// a list, so it is enough to look at the link behind the last entry. That entry is kept open, lest it be
// freed.
#pragma once

#include <link.h>

#include <atomic>
#include <memory>
#include <vector>

namespace weft {

struct CloseLibrary {
    void operator()(void* handle) const;
};
using Library = std::unique_ptr<void, CloseLibrary>;

// None unless the program has loaded it.
Library open_if_loaded(const char* name);

class LibraryWatch {
public:
    // It is true before the first look, and stays so once the library is found.
    bool has_news() const {
        const link_map* last = last_.load(std::memory_order_acquire);  // pairs with look
        return last == nullptr || __atomic_load_n(&last->l_next, __ATOMIC_RELAXED) != nullptr;
    }

    // The library, if the program has loaded it. One thread at a time.
    Library look(const char* name);

private:
    std::atomic<const link_map*> last_ = nullptr;
    std::vector<Library> kept_;  // another thread may still be reading an earlier one's link
};

}  // namespace weft

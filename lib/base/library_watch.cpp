// Finding the loader's last entry.
#include "base/library_watch.h"

#include <dlfcn.h>

#include <climits>
#include <cstdio>

namespace weft {
namespace {

Library open_last() {
    char name[PATH_MAX] = "";
    dl_iterate_phdr(
        [](dl_phdr_info* entry, std::size_t /*size*/, void* last) {
            std::snprintf(static_cast<char*>(last), PATH_MAX, "%s", entry->dlpi_name);
            return 0;
        },
        name);
    return open_if_loaded(name);
}

}  // namespace

void CloseLibrary::operator()(void* handle) const { dlclose(handle); }

Library open_if_loaded(const char* name) { return Library(dlopen(name, RTLD_LAZY | RTLD_NOLOAD)); }

// In this order, a library that comes meanwhile is either found or behind the entry.
Library LibraryWatch::look(const char* name) {
    Library last = open_last();
    Library wanted = open_if_loaded(name);
    link_map* entry = nullptr;
    if (!wanted && last && dlinfo(last.get(), RTLD_DI_LINKMAP, &entry) == 0 && entry != last_)
        kept_.push_back(std::move(last));
    last_.store(entry, std::memory_order_release);
    return wanted;
}

}  // namespace weft

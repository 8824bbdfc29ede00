// The transports of this build. They stand in a table because a static link drops code that registers itself.
#include "transport/table.h"

#include <algorithm>

#include "base/build.h"
#include "base/text.h"
#include "transport/self/transport.h"
#include "transport/shm/transport.h"
#include "transport/tcp/transport.h"
#include "transport/verbs/transport.h"

namespace weft::transport {
namespace {

constexpr std::array transports {
    &self::transport, &shm::transport, &tcp::transport,
#if WEFT_HAS_VERBS
        &verbs::rc, &verbs::ud,
#endif
};

bool is_called(const Transport* transport, const std::string& name) {
    return name == "all" || name == transport->name ||
           (transport->alias != nullptr && name == transport->alias);
}

}  // namespace

Table table() { return transports; }

std::vector<const Transport*> allowed(Table known, const NameFilter& filter) {
    std::string choices = "all";
    for (const Transport* transport : known) choices += format(", %s", transport->name);
    for (const std::string& name : filter.names) {
        if (std::ranges::none_of(known, [&](const Transport* each) { return is_called(each, name); })) {
            throw Error(WEFT_ERR_SETTING,
                        filter.origin + format("WEFT_TLS names \"%s\", which is no transport; choose from %s",
                                               name.c_str(), choices.c_str()));
        }
    }
    std::vector<const Transport*> chosen;
    for (const Transport* transport : known) {
        const bool named = std::ranges::any_of(
            filter.names, [&](const std::string& name) { return is_called(transport, name); });
        if (named != filter.excludes) chosen.push_back(transport);
    }
    if (chosen.empty())
        throw Error(WEFT_ERR_SETTING, filter.origin + "WEFT_TLS leaves no transport; choose from " + choices);
    return chosen;
}

}  // namespace weft::transport

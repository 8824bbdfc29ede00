// Reads "NAME=value" assignments from their sources, and applies them in order.
#include "base/settings.h"

#include <algorithm>
#include <cerrno>
#include <fstream>

#include "base/status.h"
#include "base/text.h"

namespace weft {
namespace {

struct Assignment {
    std::string name;
    std::string value;
    std::string origin;
};

Assignment parse_assignment(std::string_view text, const std::string& origin) {
    const std::size_t sign = text.find('=');
    const std::string name(trimmed(text.substr(0, sign)));
    const auto is_printable = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (sign == std::string_view::npos || name.empty() || !std::ranges::all_of(name, is_printable)) {
        throw Error(WEFT_ERR_SETTING, origin + ": expected NAME=value, such as WEFT_TLS=self,shm");
    }
    return {name, std::string(trimmed(text.substr(sign + 1))), origin};
}

// In a file, as in a shell, a value may be quoted and a comment may follow it.
std::string bare_value(const Assignment& line) {
    const std::string& value = line.value;
    if (value.starts_with('"') || value.starts_with('\'')) {
        const std::size_t end = value.find(value.front(), 1);
        const std::string_view rest = trimmed(std::string_view(value).substr(end + 1));
        if (end != std::string::npos && (rest.empty() || rest.starts_with('#')))
            return value.substr(1, end - 1);
        throw Error(WEFT_ERR_SETTING, line.origin + ": quotes must enclose the whole value");
    }
    if (value.starts_with('#')) return {};
    return std::string(trimmed(value.substr(0, std::min(value.find(" #"), value.find("\t#")))));
}

std::vector<Assignment> read_file(const std::string& path, bool may_be_missing) {
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    std::vector<Assignment> assignments;
    if (path.empty()) return assignments;
    std::ifstream file(path);
    if (!file && errno == ENOENT && may_be_missing) return assignments;
    std::string line;
    for (int number = 1; std::getline(file, line); number++) {
        if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
        const std::string_view text = trimmed(line);
        const std::string origin = format("%s:%d", path.c_str(), number);
        // Otherwise a comment in the first line would swallow such a file whole.
        if (text.find('\r') != std::string_view::npos) {
            throw Error(WEFT_ERR_SETTING,
                        origin + ": a line ends with CR alone; save the file with LF or CRLF");
        }
        if (text.find('\0') != std::string_view::npos)
            throw Error(WEFT_ERR_SETTING, origin + ": there is a zero byte; save the file as UTF-8 text");
        if (text.empty() || text.starts_with('#')) continue;
        assignments.push_back(parse_assignment(text, origin));
        assignments.back().value = bare_value(assignments.back());
    }
    if (!file.eof()) {
        throw Error(WEFT_ERR_SETTING, format("cannot read %s: %s; correct WEFT_CONFIG_FILE, or set it empty",
                                             path.c_str(), text_of_errno(errno).c_str()));
    }
    return assignments;
}

// Case does not count, and the prefix may be left out.
std::string full_name(std::string_view name) {
    const std::string lower = lower_case(name);
    return lower.starts_with("weft_") ? lower : "weft_" + lower;
}

void apply(const Assignment& assignment, Settings& settings) {
    const auto table = setting_table();
    const std::string name = full_name(assignment.name);
    const auto found =
        std::ranges::find(table, name, [](const SettingDefinition& each) { return lower_case(each.name); });
    if (found == table.end()) {
        const auto nearest = std::ranges::min_element(table, {}, [&](const SettingDefinition& each) {
            return edit_distance(name, lower_case(each.name));
        });
        settings.warnings.push_back(format("%s: %s is no setting, and is ignored; did you mean %s?",
                                           assignment.origin.c_str(), assignment.name.c_str(),
                                           nearest->name));
        return;
    }
    if (!found->parse(assignment.value, settings)) {
        throw Error(WEFT_ERR_SETTING, format("%s: %s cannot be \"%s\"; use %s", assignment.origin.c_str(),
                                             found->name, assignment.value.c_str(), found->syntax));
    }
    settings.texts[found - table.begin()] = assignment.value;
    if (name == "weft_tls") settings.transports.origin = assignment.origin + ": ";
}

Settings defaults_with(const std::vector<Assignment>& assignments) {
    Settings settings;
    for (const SettingDefinition& definition : setting_table()) {
        settings.texts.emplace_back(definition.default_value);
        definition.parse(definition.default_value, settings);
    }
    for (const Assignment& assignment : assignments) apply(assignment, settings);
    return settings;
}

}  // namespace

Settings load_settings(const char* const* environment, const char* const* overrides) {
    std::vector<Assignment> given;
    for (; environment != nullptr && *environment != nullptr; environment++) {
        if (std::string_view(*environment).starts_with("WEFT_")) {
            given.push_back(parse_assignment(*environment, "environment"));
        }
    }
    for (; overrides != nullptr && *overrides != nullptr; overrides++) {
        given.push_back(parse_assignment(*overrides, "weft_context_create"));
    }
    const auto names_file = [](const Assignment& each) { return full_name(each.name) == "weft_config_file"; };
    std::vector<Assignment> all =
        read_file(defaults_with(given).config_file, std::ranges::none_of(given, names_file));
    // weft_info -c prints it with the rest, but a file cannot name another.
    std::erase_if(all, names_file);
    all.insert(all.end(), given.begin(), given.end());
    return defaults_with(all);
}

}  // namespace weft

// The syntax of settings' values. Each parser returns whether the text is valid, and may spoil its result if
// not.
#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "base/settings.h"
#include "base/text.h"

namespace weft {

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, lower_case(text)) != words.end();
}

// `words` stand in the order of the enumeration's values.
template <class Enumeration, class Words, class Target>
bool parse_choice(std::string_view text, const Words& words, Target& target) {
    const auto found = std::ranges::find(words, lower_case(text));
    if (found != words.end()) target = static_cast<Enumeration>(found - words.begin());
    return found != words.end();
}

inline bool parse_switch(std::string_view text, bool& on) {
    on = is_one_of(text, {"y", "yes", "on", "true", "1"});
    return on || is_one_of(text, {"n", "no", "off", "false", "0"});
}

// Takes a number off the front of the text.
template <class Number>
bool take_number(std::string_view& text, Number& number) {
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
    text = trimmed(text.substr(end - text.data()));
    return error == std::errc();
}

inline bool parse_size(std::string_view text, std::size_t& size) {
    size = SIZE_MAX;
    if (is_one_of(text, {"inf"})) return true;
    std::string_view unit = text;
    if (!take_number(unit, size)) return false;
    if (is_one_of(unit, {"", "b"})) return true;
    const std::size_t power = std::string_view("kmgt").find(lower_case(unit).front());
    return power != std::string_view::npos && is_one_of(unit.substr(1), {"", "b", "ib"}) &&
           !__builtin_mul_overflow(size, KiB << (10 * power), &size);
}

template <class Number>
bool parse_number(std::string_view text, Number& number, Number least, Number most) {
    return take_number(text, number) && text.empty() && !std::isnan(number) && number >= least &&
           number <= most;
}

inline bool parse_time(std::string_view text, std::chrono::milliseconds& time, Seconds least) {
    double number = 0;
    if (!take_number(text, number) || !is_one_of(text, {"", "ms", "s", "m"})) return false;
    if (!std::islessequal(std::fabs(number), 1e9)) return false;
    const Seconds given(number * (is_one_of(text, {"ms"}) ? 1e-3 : is_one_of(text, {"m"}) ? 60 : 1));
    const bool in_range = given >= least && given <= std::chrono::hours(10);
    if (in_range) time = std::chrono::round<std::chrono::milliseconds>(given);
    return in_range;
}

inline bool parse_ports(std::string_view text, PortRange& range) {
    if (!take_number(text, range.first)) return false;
    range.last = range.first;
    return text.empty() ||
           (text.starts_with('-') && range.first != 0 &&
            parse_number<std::uint16_t>(trimmed(text.substr(1)), range.last, range.first, UINT16_MAX));
}

inline bool parse_filter(std::string_view text, NameFilter& filter) {
    filter = {.names = {}, .excludes = text.starts_with('^')};
    for (const std::string_view name : split(text.substr(filter.excludes ? 1 : 0), ',')) {
        if (name.empty()) return false;
        filter.names.push_back(lower_case(name));
    }
    return true;
}

inline bool parse_partition_key(std::string_view text, std::uint16_t& key) {
    if (!is_one_of(text.substr(0, 2), {"0x"})) return false;
    const auto [end, error] = std::from_chars(text.begin() + 2, text.end(), key, 16);
    return error == std::errc() && end == text.end() && (key & 0x7fff) != 0;
}

inline bool parse_text(std::string_view text, std::string& value) {
    value = text;
    return true;
}

}  // namespace weft

// Small string helpers for settings and messages.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft {

[[gnu::format(printf, 1, 2)]] std::string format(const char* pattern, ...);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

// The trimmed parts between separators, empty ones included.
std::vector<std::string_view> split(std::string_view text, char separator);

// The number of characters to insert, delete or replace to turn one string into the other.
std::size_t edit_distance(std::string_view from, std::string_view to);

}  // namespace weft

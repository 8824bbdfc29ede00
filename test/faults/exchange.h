// A parent and its child exchange short and long messages, whatever has been done to the child.
#pragma once

#include "support/child.h"
#include "support/node.h"

namespace weft::test {

// Exchanges twice, doing `in_between`, and then goes without a word.
void play_child(const Line& line, const std::function<void()>& in_between = {}, Strings settings = {});

// Skips the test if the child says "no". `transport` is that which must carry the messages, or nullptr.
void play_parent(Child& child, Strings settings = {}, const char* transport = nullptr);

}  // namespace weft::test

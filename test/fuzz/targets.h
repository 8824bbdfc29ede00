// What weft parses, as targets for libFuzzer. Each takes any bytes, and must neither crash nor hang.
#pragma once

#include <string>

#include "protocol/worker.h"

namespace weft::fuzz {

using Input = std::string_view;
using Samples = std::vector<std::string>;

struct Target {
    void (*take)(Input input);
    Samples (*samples)();  // valid inputs to start from
};

extern const Target addresses, keys, exports;    // handles.cpp
extern const Target handshake, frames, records;  // lanes.cpp
extern const Target packets;
extern const Target settings, batches;  // texts.cpp

[[noreturn]] void fail(const char* complaint);

inline void must(Status status) {
    if (status < 0) fail(weft_last_error());
}

template <class Value>
std::string bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

// The next bytes of the input, and zeros past its end.
template <class Value>
Value take(Input& input) {
    Value value{};
    input.remove_prefix(input.copy(reinterpret_cast<char*>(&value), sizeof value));
    return value;
}

// A context with one worker.
struct Node {
    explicit Node(const char* setting = nullptr, transport::Table transports = transport::table());
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    ~Node();

    protocol::Worker& inside() const { return *reinterpret_cast<protocol::Worker*>(worker); }
    std::string address() const;

    weft_context_t* context;
    weft_worker_t* worker = nullptr;
};

}  // namespace weft::fuzz

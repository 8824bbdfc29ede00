// A second process. It must be started before the test makes a node, while there is only one thread.
#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "base/descriptor.h"

namespace weft::test {

// One end of a socket pair.
class Line {
public:
    explicit Line(Descriptor socket = {}) : socket_(std::move(socket)) {}

    void say(const std::string& text) const;
    std::string hear() const;  // empty once the other end is gone
    bool has_news() const;

private:
    Descriptor socket_;
};

class Child : public Line {
public:
    // Its exit status tells whether `body` met its expectations.
    explicit Child(const std::function<void(const Line&)>& body);
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;
    ~Child() { kill(); }

    void signal(int number) const;
    void kill();
    bool succeeds();

private:
    pid_t id_ = 0;
};

// From here on, these system calls fail with EPERM in the calling thread.
void forbid(std::initializer_list<int> calls);

// From here on, any other system call kills the process.
void allow_only(std::initializer_list<int> calls);

}  // namespace weft::test

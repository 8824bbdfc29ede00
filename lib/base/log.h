// A context's log, on standard error or in a file. Any thread may write to it.
#pragma once

#include <atomic>
#include <mutex>
#include <set>
#include <string>

#include "base/descriptor.h"
#include "base/settings.h"

namespace weft {

class Log {
public:
    explicit Log(const Settings& settings);

    // A line takes one write and no memory, so ranks that share a file do not mix their lines.
    [[gnu::format(printf, 3, 4)]] void write(LogLevel level, const char* pattern, ...) const noexcept;

    void warn_once(const char* sentence) noexcept;

    // In a catch block.
    [[gnu::cold]] void warn_of_current_exception() noexcept;

    // Both write a heading and the lines under it, at any level. The second does not repeat the same lines.
    void report(const std::string& heading, const std::string& lines) const;
    void report_once(const std::string& heading, const std::string& lines);

private:
    std::atomic<LogLevel> level_;
    std::string host_;
    Descriptor file_;
    std::mutex mutex_;
    std::set<std::string, std::less<>> warned_;
};

}  // namespace weft

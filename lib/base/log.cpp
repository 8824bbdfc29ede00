// A context's log.
#include "base/log.h"

#include <fcntl.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <tuple>

#include "base/text.h"

namespace weft {
namespace {

std::string host_name() {
    utsname names{};
    uname(&names);
    return names.nodename;
}

std::string expanded(std::string path, const std::string& host) {
    for (std::size_t at = 0; (at = path.find('%', at)) != std::string::npos; at++) {
        if (path[at + 1] == 'h')
            path.replace(at, 2, host);
        else if (path[at + 1] == 'p')
            path.replace(at, 2, std::to_string(getpid()));
    }
    return path;
}

}  // namespace

Log::Log(const Settings& settings) : level_(settings.log_level), host_(host_name()) {
    if (!settings.log_file.empty()) {
        const std::string path = expanded(settings.log_file, host_);
        file_ = Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666));
        if (!file_) {
            throw Error(WEFT_ERR_SETTING, format("cannot write %s: %s; correct WEFT_LOG_FILE", path.c_str(),
                                                 text_of_errno(errno).c_str()));
        }
    }
    for (const std::string& warning : settings.warnings) warn_once(warning.c_str());
}

void Log::write(LogLevel level, const char* pattern, ...) const noexcept {
    constexpr std::array labels{"error", "warning", "info", "debug", "trace"};
    if (level > level_) return;
    std::array<char, 1024> line{};
    std::size_t length = std::snprintf(line.data(), line.size(), "weft %s:%d %s: ", host_.c_str(), getpid(),
                                       labels[static_cast<std::size_t>(level)]);
    va_list arguments;
    va_start(arguments, pattern);
    length += std::vsnprintf(line.data() + length, line.size() - length, pattern, arguments);
    va_end(arguments);
    length = std::min(length, line.size() - 1);
    line[length++] = '\n';
    std::ignore = ::write(file_ ? file_.get() : STDERR_FILENO, line.data(), length);
}

void Log::report(const std::string& heading, const std::string& lines) const {
    const std::string text =
        format("weft %s:%d %s\n%s", host_.c_str(), getpid(), heading.c_str(), lines.c_str());
    std::ignore = ::write(file_ ? file_.get() : STDERR_FILENO, text.data(), text.size());
}

void Log::report_once(const std::string& heading, const std::string& lines) {
    const std::lock_guard lock(mutex_);
    if (warned_.insert(lines).second) report(heading, lines);
}

void Log::warn_of_current_exception() noexcept {
    report_current_exception();
    warn_once(last_error());
}

void Log::warn_once(const char* sentence) noexcept {
    const std::lock_guard lock(mutex_);
    if (warned_.contains(sentence)) return;
    write(LogLevel::warn, "%s", sentence);
    try {
        warned_.emplace(sentence);
    } catch (const std::bad_alloc&) {
        level_ = LogLevel::error;  // silence is better than the same warning on every poll
    }
}

}  // namespace weft

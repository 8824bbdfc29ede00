// Errors: a status code and a sentence. Cold paths throw Error, and the API turns it into a return value.
#pragma once

#include <weft/weft.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace weft {

using Status = weft_status_t;

class Error : public std::runtime_error {
public:
    Error(Status status, const std::string& sentence) : std::runtime_error(sentence), status_(status) {}
    Status status() const { return status_; }

private:
    Status status_;
};

// Whether an operation could complete with it.
inline bool is_result(int number) { return number <= WEFT_OK && number >= WEFT_ERR_ACCESS; }

inline bool is_exhaustion(Status status) { return status == WEFT_ERR_LIMIT || status == WEFT_ERR_NO_MEMORY; }

std::string text_of_errno(int number);

// Describes errno after a failed attempt to do `action`, with the remedy if a limit is the cause.
[[gnu::cold]] Error system_error(const char* action);

const char* name_of(Status status);

// These set the calling thread's last error, and return the status. The first uses the sentence that
// fits every occurrence of the status; the last belongs in a catch block.
[[gnu::cold]] Status report(Status status) noexcept;
[[gnu::cold]] Status report(Status status, std::string_view sentence) noexcept;
[[gnu::cold]] Status report_current_exception() noexcept;

const char* last_error();

}  // namespace weft

// A file that lasts as long as its object.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <sstream>
#include <string>

namespace weft::test {

inline std::string text_of(const std::string& path) {
    std::ostringstream text;
    text << std::ifstream(path).rdbuf();
    return text.str();
}

struct TemporaryFile {
    explicit TemporaryFile(const std::string& text = {}) {
        close(mkstemp(path.data()));
        std::ofstream(path) << text;
    }
    TemporaryFile(const TemporaryFile&) = delete;
    TemporaryFile& operator=(const TemporaryFile&) = delete;
    ~TemporaryFile() { unlink(path.c_str()); }

    std::string path = testing::TempDir() + "test-XXXXXX";
};

}  // namespace weft::test

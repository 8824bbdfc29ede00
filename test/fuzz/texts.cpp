// What people write: settings and batch files.
#include <sys/mman.h>

#include <csetjmp>

#include "base/text.h"
#include "fuzz/targets.h"

extern "C" {
#include "../../contrib/perftest/command/command.h"

[[noreturn]] void __real_exit(int status);
}

namespace weft::fuzz {
namespace {

struct File {
    explicit File(Input text) {
        if (write(descriptor.get(), text.data(), text.size()) < 0) fail("cannot write a file");
    }

    const Descriptor descriptor{memfd_create("input", MFD_CLOEXEC), "create a file"};
    const std::string path = format("/proc/self/fd/%d", descriptor.get());
};

// As a site file, and as a variable. No context is made, since that would open the log.
void take_settings(Input input) {
    const File file(input);
    const std::string in_file = "WEFT_CONFIG_FILE=" + file.path;
    const std::string variable(input);
    using List = std::array<const char*, 3>;
    for (const List& list : {List{in_file.c_str()}, List{variable.c_str(), "WEFT_CONFIG_FILE="}}) {
        try {
            transport::allowed(transport::table(), load_settings(list.data(), nullptr).transports);
        } catch (const Error& error) {
            if (error.status() != WEFT_ERR_SETTING) fail(error.what());
        }
    }
}

Samples sample_settings() {
    Samples samples{"\xEF\xBB\xBF# a comment\r\nWEFT_TLS = \"^sm,tcp\"\r\nTCP_PORT_RANGE=5-9\n"};
    for (const SettingDefinition& setting : setting_table())
        samples.push_back(format("%s=%s", setting.name, setting.default_value));
    return samples;
}

// The command exits after a mistake, and leaves its memory and its file to that exit.
std::jmp_buf after_exit;
bool is_in_command = false;

void take_batch(Input input) {
    const File file(input);
    static Options options;
    options = {};
    options.batches[options.batch_count++] = file.path.c_str();
    is_in_command = true;
    if (setjmp(after_exit) == 0) plan_series(&options);
    is_in_command = false;
    current_origin = nullptr;
    close_range(file.descriptor.get() + 1, ~0U, 0);
}

Samples sample_batches() {
    return {
        "small -t tag_lat -s 8 -n 100 # short\n'two words' -t ucp_put_bw -D iov,contig -s 1,2k,3 -i 4k -O "
        "7\n",
        "sweep -t tag_bw -s 8:4M -R 99.9 --time 0.5 -m host,private -M multi -T 2 -E sleep -r recv_data -H "
        "8\n"};
}

}  // namespace

const Target settings{take_settings, sample_settings};
const Target batches{take_batch, sample_batches};

}  // namespace weft::fuzz

extern "C" [[noreturn]] void __wrap_exit(int status) {
    if (weft::fuzz::is_in_command) std::longjmp(weft::fuzz::after_exit, 1);
    __real_exit(status);
}

// Gives libFuzzer the target that FUZZ_TARGET names, and writes its samples to the working directory.
#include <fstream>
#include <map>

#include "fuzz/targets.h"

namespace weft::fuzz {
namespace {

const Target* chosen = nullptr;

}  // namespace

void fail(const char* complaint) {
    std::fprintf(stderr, "%s\n", complaint);
    std::abort();
}

Node::Node(const char* setting, transport::Table transports) {
    const std::array<const char*, 5> given{"WEFT_CONFIG_FILE=", "WEFT_LOG_LEVEL=error", "WEFT_TCP_LINGER=0",
                                           setting, nullptr};
    // Reading them would take most of a run.
    static std::map<const char*, Settings> known;
    if (!known.contains(setting)) known[setting] = load_settings(nullptr, given.data());
    context = reinterpret_cast<weft_context_t*>(new protocol::Context(known[setting], transports));
    must(weft_worker_create(context, nullptr, &worker));
}

Node::~Node() {
    weft_worker_destroy(worker);
    weft_context_destroy(context);
}

std::string Node::address() const {
    const transport::Bytes bytes = inside().station.address.bytes();
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace weft::fuzz

// AddressSanitizer's own would abort where weft counts on an exception.
void* operator new(std::size_t size) {
    void* memory = size <= 256 * weft::MiB ? std::malloc(size) : nullptr;
    return memory != nullptr ? memory : throw std::bad_alloc();
}

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(size); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*size*/) noexcept { std::free(memory); }

extern "C" int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
    using namespace weft::fuzz;
    const std::map<std::string, const Target*> targets{
        {"addresses", &addresses}, {"keys", &keys},         {"exports", &exports},
        {"handshake", &handshake}, {"frames", &frames},     {"records", &records},
        {"packets", &packets},     {"settings", &settings}, {"batches", &batches}};
    const char* name = std::getenv("FUZZ_TARGET");
    if (name == nullptr || !targets.contains(name)) fail("FUZZ_TARGET names no target; use contrib/fuzz");
    chosen = targets.at(name);
    unsigned number = 0;
    for (const std::string& sample : chosen->samples())
        std::ofstream("corpus/sample" + std::to_string(number++)) << sample;
    return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    weft::fuzz::chosen->take({bytes, size});
    return 0;
}

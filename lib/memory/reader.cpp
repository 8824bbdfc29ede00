// A worker's or an interface's way to the regions, off its hot path.
#include "memory/regions.h"

namespace weft::memory {
namespace {

// Stands for a GPU that no context of the program's reaches, so every copy fails.
class OutOfReach final : public Gpu {
public:
    OutOfReach() : Gpu(-1) {}

private:
    Holding allocate(Type /*type*/, std::size_t /*size*/) override { throw std::bad_alloc(); }
    Holding lock_pages(std::span<std::byte> /*pages*/) override { return nullptr; }
    std::optional<ShareHandle> share(const Allocation& /*allocation*/) noexcept override { return {}; }
    Holding open(const ShareHandle& /*handle*/) override { return nullptr; }
    AdapterView view_for_adapter(Range /*pages*/) noexcept override { return {}; }
    std::unique_ptr<CopyQueue> open_queue() override { return nullptr; }
};

}  // namespace

void Reader::start() {
    const std::lock_guard lock(regions_.mutex_);
    regions_.readers_.push_back(*this);
    if (!regions_.all_.empty()) deputy_.add_duty();
}

void Reader::stop() {
    const std::lock_guard lock(regions_.mutex_);
    unlink();
}

Gpu* Reader::find_gpu(const std::byte* bytes) const {
    if (region_->gpu != nullptr) return region_->gpu;
    const Allocation allocation = regions_.gpus_.detect(bytes);
    static OutOfReach out_of_reach;
    if (allocation.type == Type::host) return nullptr;
    return allocation.gpu != nullptr ? allocation.gpu : &out_of_reach;
}

bool Reader::has_region(RegionNumber number) {
    pinned_.store(Regions::slot_of(number), std::memory_order_seq_cst);
    const Region* region = regions_.slot(number).load(std::memory_order_seq_cst);
    const bool is_there = region != nullptr && region->extent.number == number;
    unpin();
    return is_there;
}

}  // namespace weft::memory

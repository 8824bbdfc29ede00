// A region on one side, and its key on another.
#pragma once

#include <cstring>

#include "raw/sides.h"

namespace weft::test {

class RawWindow {
public:
    enum Kind { registered, allocated };
    static constexpr std::array kinds{registered, allocated};

    RawWindow(const Side& target, const Side& origin, std::size_t size, Kind kind = registered,
              std::uint64_t flags = 0)
        : target_(target), own_(kind == registered ? size : 0, '\0') {
        const weft_region_params_t params{sizeof params, flags};
        EXPECT_EQ(kind == registered
                      ? weft_region_register(target.context, own_.data(), size, &params, &region_)
                      : weft_region_allocate(target.context, size, &params, &region_),
                  WEFT_OK);
        const void* packed = nullptr;
        std::size_t packed_length = 0;
        weft_region_pack_key(region_, &packed, &packed_length);
        EXPECT_EQ(weft_key_unpack(origin.context, packed, packed_length, &key), WEFT_OK);
        weft_key_info_t info{sizeof info, 0, 0, 0, nullptr};
        weft_key_query(key, &info);
        address = info.address;
        length = info.length;
        is_mapped = info.pointer != nullptr;
        synchronise();
    }
    RawWindow(const RawWindow&) = delete;
    RawWindow& operator=(const RawWindow&) = delete;
    ~RawWindow() {
        weft_key_destroy(key);
        destroy_region();
    }

    void destroy_region() { weft_region_destroy(std::exchange(region_, nullptr)); }

    char* bytes() const { return reinterpret_cast<char*>(address); }

    std::string read(std::size_t offset, std::size_t size) const {
        synchronise();
        std::string copy(bytes() + offset, size);
        synchronise();
        return copy;
    }

    void write(std::size_t offset, std::string_view text) const {
        synchronise();
        text.copy(bytes() + offset, text.size());
        synchronise();
    }

    std::uint64_t word(std::size_t offset = 0) const {
        std::uint64_t value = 0;
        std::memcpy(&value, read(offset, sizeof value).data(), sizeof value);
        return value;
    }

    // One attempt each.
    Status put(weft_lane_t* lane, std::uint64_t value, std::size_t offset = 0) const {
        return weft_lane_put_short(lane, &value, sizeof value, address + offset, key, nullptr);
    }
    Status put(weft_lane_t* lane, Data data, const weft_send_params_t* params = nullptr) const {
        const weft_iov_t whole{data.buffer, data.count};
        return data.datatype == nullptr ? weft_lane_put_zero_copy(lane, &whole, 1, address, key, params)
                                        : weft_lane_put_zero_copy(lane, static_cast<weft_iov_t*>(data.buffer),
                                                                  data.count, address, key, params);
    }
    Status get(weft_lane_t* lane, Data data, const weft_send_params_t* params = nullptr) const {
        if (data.datatype == nullptr)
            return weft_lane_get_short(lane, data.buffer, data.count, address, key, params);
        if (data.datatype->kind == WEFT_DATATYPE_GENERIC)
            return weft_lane_get_buffered(lane, data.datatype->unpack, data.buffer, data.count, address, key,
                                          params);
        return weft_lane_get_zero_copy(lane, static_cast<weft_iov_t*>(data.buffer), data.count, address, key,
                                       params);
    }
    Status add_one(weft_lane_t* lane, std::uint64_t* result = nullptr,
                   const weft_send_params_t* params = nullptr) const {
        const weft_atomic_t add{WEFT_ATOMIC_ADD, WEFT_UINT64, 1, 0};
        return weft_lane_atomic(lane, &add, result, address, key, params);
    }

    // What an access that fetches returns.
    Status fetching() const { return is_mapped ? WEFT_OK : WEFT_IN_PROGRESS; }

    weft_key_t* key = nullptr;
    std::uint64_t address = 0;
    std::size_t length = 0;
    bool is_mapped = false;

private:
    // The helper touches the memory inside the target's gate. This passes it, and makes no progress.
    void synchronise() const {
        if (target_.interface != nullptr) target_.counters();
    }

    const Side& target_;
    std::string own_;
    weft_region_t* region_ = nullptr;
};

}  // namespace weft::test

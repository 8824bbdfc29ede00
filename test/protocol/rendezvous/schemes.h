// Messages in each shape that decides a copy method, and two workers whose log tells which one ran.
#pragma once

#include <cstring>
#include <utility>

#include "support/pair.h"
#include "support/temporary_file.h"

namespace weft::test::schemes {

// A ragged vector has long entries on average, among many tiny and empty ones.
enum class Shape { plain, allocated, vector, ragged, crumbs, generic };

// Its entries lie apart, between guard bytes.
class Message {
public:
    static constexpr std::size_t vector_entry = 96 * KiB;

    // Seed 0 gives a blank one, for receiving.
    Message(const Node& owner, Shape shape, std::size_t size, std::uint64_t seed = 0) : shape_(shape) {
        for (std::size_t at = 0; at < size; at += entries_.back().length)
            entries_.push_back({nullptr, std::min(next_length(), size - at)});
        const std::size_t room = size + (entries_.size() + 1) * guard;
        memory_ = {shape == Shape::allocated ? allocate(owner, room) : heap_.assign(room, 0).data(), room};
        std::size_t at = guard;
        for (weft_iov_t& entry : entries_)
            entry.base = &memory_[std::exchange(at, at + entry.length + guard)];
        fill(seed);
    }
    Message(const Message&) = delete;
    Message& operator=(const Message&) = delete;
    ~Message() { weft_region_destroy(region); }

    operator Data() {
        static constexpr weft_datatype_t vector{sizeof vector, WEFT_DATATYPE_IOV, nullptr, nullptr};
        static constexpr weft_datatype_t generic{sizeof generic, WEFT_DATATYPE_GENERIC, pack, unpack};
        if (shape_ == Shape::generic) return {this, entries_[0].length, &generic};
        if (shape_ <= Shape::allocated) return {entries_[0].base, entries_[0].length, nullptr};
        return {entries_.data(), entries_.size(), &vector};
    }

    void fill(std::uint64_t seed) { image(seed, SIZE_MAX).copy(memory_.data(), memory_.size()); }

    // Whether the first `length` bytes are the seed's, and all else is untouched.
    bool holds(std::uint64_t seed, std::size_t length = SIZE_MAX) const {
        return image(seed, length) == std::string_view(memory_.data(), memory_.size());
    }

    weft_region_t* region = nullptr;
    std::size_t unpacked = 0;

private:
    static constexpr std::size_t guard = 24;

    std::size_t next_length() const {
        const std::size_t index = entries_.size();
        if (shape_ == Shape::vector) return vector_entry;
        if (shape_ == Shape::ragged) return index % 71 == 3 ? 1300 * KiB + 5 : index % 3 * 50;
        return shape_ == Shape::crumbs ? 1000 : SIZE_MAX;
    }

    char* allocate(const Node& owner, std::size_t size) {
        weft_region_info_t info{sizeof info, nullptr, 0, 0, 0};
        if (weft_region_allocate(owner.context, size, nullptr, &region) != WEFT_OK ||
            weft_region_query(region, &info) != WEFT_OK)
            throw std::runtime_error(weft_last_error());
        return static_cast<char*>(info.address);
    }

    std::string image(std::uint64_t seed, std::size_t length) const {
        static const std::string noise = pattern(9 * MiB, 1);
        std::string bytes(memory_.size(), '.');
        std::size_t at = 0;
        for (const weft_iov_t& entry : entries_) {
            if (seed == 0 || at >= length) break;
            noise.copy(&bytes[static_cast<char*>(entry.base) - memory_.data()],
                       std::min(entry.length, length - at), seed + at);
            at += entry.length;
        }
        return bytes;
    }

    static Status pack(void* state, std::size_t offset, void* to,
                       std::size_t* length) {  // NOLINT(*-non-const-parameter)
        std::memcpy(to, &static_cast<Message*>(state)->memory_[guard + offset], *length);
        return WEFT_OK;
    }

    static Status unpack(void* state, std::size_t offset, const void* from, std::size_t length) {
        auto& self = *static_cast<Message*>(state);
        EXPECT_EQ(std::exchange(self.unpacked, offset + length), offset);
        std::memcpy(&self.memory_[guard + offset], from, length);
        return WEFT_OK;
    }

    Shape shape_;
    std::vector<weft_iov_t> entries_;
    std::string heap_;
    std::span<char> memory_;
};

class Journal {
public:
    Strings settings(Strings more) const {
        more.insert(more.begin(),
                    {"WEFT_LOG_LEVEL=debug", "WEFT_LOG_FILE=" + file_.path, "WEFT_RNDV_THRESH=1"});
        return more;
    }

    // Each of these takes what has been logged since the last call.
    std::string news() {
        const std::string text = text_of(file_.path);
        return text.substr(std::exchange(seen_, text.size()));
    }
    std::string methods() {
        constexpr std::string_view lead = "copy method ";
        const std::string text = news();
        std::string words;
        for (std::size_t at = 0; (at = text.find(lead, at)) != std::string::npos;) {
            at += lead.size();
            words += (words.empty() ? "" : " ") + text.substr(at, text.find('\n', at) - at);
        }
        return words;
    }

private:
    TemporaryFile file_;
    std::size_t seen_ = 0;
};

class Couple : public Journal {
public:
    explicit Couple(const Strings& more, const Path& path = {"shm", {}})
        : sender(joined(more, path), path.faulty ? faulty_transports() : transport::table()),
          other_(joined(more, path), path.faulty ? faulty_transports() : transport::table()),
          receiver(path.same_worker ? sender : other_),
          endpoint(sender.reach(receiver.address())) {
        receiver.receive({}, anything);
        EXPECT_EQ(wait(sender.send(endpoint, {}, 0, 0, WEFT_OP_SYNC)), WEFT_OK);
        progress_a_while();
    }

    // Checks one transfer, and returns its methods.
    std::string carry(const Data& message, std::uint64_t seed, std::size_t size, Shape to, std::size_t room) {
        Message buffer(receiver, to, room);
        auto& sent = sender.send(endpoint, message, 0);
        EXPECT_EQ(wait(receiver.receive(buffer, anything)), room < size ? WEFT_ERR_TRUNCATED : WEFT_OK);
        EXPECT_EQ(wait(sent), WEFT_OK);
        EXPECT_TRUE(buffer.holds(seed, size));
        return methods();
    }
    std::string carry(Shape from, Shape to, std::size_t size = 3 * MiB, std::size_t room = 0) {
        SCOPED_TRACE(testing::Message() << "shape " << static_cast<int>(from) << " to "
                                        << static_cast<int>(to) << ", " << size << " bytes into " << room);
        Message message(sender, from, size, ++seed_);
        return carry(message, seed_, size, to, room != 0 ? room : size);
    }

    Node sender;

private:
    Strings joined(Strings more, const Path& path) const {
        more.insert(more.end(), path.settings.begin(), path.settings.end());
        return settings(more);
    }

    Node other_;
    std::uint64_t seed_ = 0;

public:
    Node& receiver;
    weft_endpoint_t* endpoint;
};

inline std::string forcing(const std::string& scheme) { return "WEFT_RNDV_SCHEME=" + scheme; }

}  // namespace weft::test::schemes

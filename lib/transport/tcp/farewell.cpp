// Goodbye, half-close and drain.
#include "transport/tcp/farewell.h"

#include <cerrno>
#include <thread>

namespace weft::transport::tcp {
namespace {

// Two workers that leave at the same time must each take the other's data. Returns false once the peer has
// gone.
bool discard_input(int socket) {
    const ssize_t size = recv(socket, nullptr, 1024 * MiB, MSG_TRUNC);
    return size > 0 || (size < 0 && errno == EAGAIN);
}

// Returns whether the lane can be closed now.
bool take_leave(Lane& lane) {
    return lane.socket() < 0 || lane.ending || !discard_input(lane.socket()) || lane.say_goodbye();
}

}  // namespace

bool say_farewell(std::map<LaneKey, Lane>& lanes, Clock::duration patience) noexcept {
    std::uint64_t delivered_before = 0;
    for (Clock::time_point last_move = Clock::now();;) {
        bool all_done = true;
        std::uint64_t delivered = 0;
        for (auto& [key, lane] : lanes) {
            if (!lane.has_left) lane.has_left = take_leave(lane);
            all_done = all_done && lane.has_left;
            delivered += lane.delivered();
        }
        if (all_done) return true;
        if (std::exchange(delivered_before, delivered) != delivered) last_move = Clock::now();
        if (Clock::now() - last_move >= patience) return false;
        // No event tells of an acknowledgement.
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
}

}  // namespace weft::transport::tcp

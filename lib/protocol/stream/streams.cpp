// Pairing streams with endpoints, and their ends.
#include "protocol/stream/streams.h"

#include "protocol/stream/receive.h"
#include "protocol/stream/send.h"
#include "protocol/worker.h"

namespace weft::protocol::stream {
namespace {

Key key_of(std::uint64_t worker, Channel channel) {
    return {wireup::is_connection(channel) ? 0 : worker, channel};
}

Key key_of(const Endpoint& endpoint) { return key_of(endpoint.remote_worker(), endpoint.channel()); }

std::uint64_t serial_of(const Peer& peer, Channel channel) {
    return wireup::is_connection(channel) ? 0 : peer.serial;
}

}  // namespace

Streams::Streams(Worker& worker) : handles(~worker.identity.worker), worker_(worker) {}

Streams::~Streams() {
    while (!by_key_.empty()) destroy(*by_key_.begin()->second);
    while (!lent.empty()) free(worker_, lent.pop_front());
}

Stream* Streams::of(Endpoint& endpoint) {
    if (endpoint.stream == nullptr) {
        const Peer& peer = endpoint.connect();
        if (endpoint.has_failed()) return nullptr;
        const auto found = by_key_.find(key_of(endpoint));
        if (found != by_key_.end() && found->second->is_used) {
            throw Error(
                WEFT_ERR_INVALID_ARGUMENT,
                "another endpoint to that worker has this channel's stream; wait until it has closed, "
                "or give each pair of endpoints a params->channel of its own");
        }
        claim(found != by_key_.end() ? *found->second : add(peer, endpoint.channel()), &endpoint);
    }
    endpoint.stream->is_used = true;
    return endpoint.stream;
}

Stream* Streams::find(const Peer& peer, Channel channel) {
    const Key key = key_of(peer.id, channel);
    if (latest_ == nullptr || latest_->key != key) [[unlikely]] {
        const auto found = by_key_.find(key);
        if (found == by_key_.end()) return nullptr;
        latest_ = found->second;
    }
    return latest_->peer_serial == serial_of(peer, channel) ? latest_ : nullptr;
}

Stream* Streams::find_or_add(Peer& peer, Channel channel) {
    if (Stream* stream = find(peer, channel)) [[likely]]
        return stream;
    // The peer has connected anew, and the bytes of one connection must not continue those of another.
    if (const auto found = by_key_.find(key_of(peer.id, channel)); found != by_key_.end()) {
        Stream& other = *found->second;
        if (other.peer_serial > peer.serial) return nullptr;
        other.endpoint != nullptr ? forget(other) : destroy(other);
    }
    Endpoint* endpoint = worker_.endpoints.paired_with(peer, channel);
    if (endpoint != nullptr && (endpoint->has_failed() || endpoint->stream != nullptr)) endpoint = nullptr;
    if (endpoint == nullptr && wireup::is_connection(channel)) return nullptr;
    Stream& stream = add(peer, channel);
    claim(stream, endpoint);
    return &stream;
}

Stream& Streams::add(const Peer& peer, Channel channel) {
    auto stream = std::make_unique<Stream>(worker_, key_of(peer.id, channel), serial_of(peer, channel));
    by_key_.emplace(stream->key, stream.get());
    return *stream.release();
}

void Streams::claim(Stream& stream, Endpoint* endpoint) {
    if (stream.endpoint != nullptr) stream.endpoint->stream = nullptr;
    stream.endpoint = endpoint;
    if (endpoint != nullptr) endpoint->stream = &stream;
    review(stream);
}

void Streams::adopt(Endpoint& endpoint) {
    const auto found = by_key_.find(key_of(endpoint));
    if (found == by_key_.end()) return;
    Stream& stream = *found->second;
    const Endpoint* owner = stream.endpoint;
    const bool is_free = owner == nullptr || (owner->is_for_replies() && !stream.is_used);
    if (!is_free && !owner->is_closing()) return;
    // Also behind an endpoint that is closing: release looks for the next among the peer's.
    if (!stream.is_cut_off) endpoint.connect();
    if (is_free) claim(stream, &endpoint);
}

void Streams::stop_reading(Endpoint& endpoint, Endpoint* heir) {
    Stream& stream = *endpoint.stream;
    if (!stream.is_used && endpoint.working_peer() != nullptr && heir != nullptr && heir->stream == nullptr)
        return claim(stream, heir);
    end_receives(stream, WEFT_ERR_CANCELED, unknown_cause);
    stream.backlog.clear();
    review(stream);
}

void Streams::fail(Stream& stream, Status status, Cause cause) {
    end(stream, status, cause);
    forget(stream);
}

// What has come since the close began is for the channel's next endpoint.
void Streams::release(Endpoint& endpoint) {
    Stream& stream = *endpoint.stream;
    claim(stream, nullptr);
    if (stream.backlog.empty() || stream.end_status != WEFT_OK || endpoint.has_connection())
        return destroy(stream);
    stream.is_used = stream.is_broken = false;
    if (Peer* peer = endpoint.working_peer()) {
        const auto pairs = [&](const Endpoint* other) {
            return other->channel() == endpoint.channel() && !other->is_closing() && other->stream == nullptr;
        };
        if (const auto found = std::ranges::find_if(peer->endpoints, pairs); found != peer->endpoints.end())
            claim(stream, *found);
    }
}

void Streams::end_peer(Peer& peer) {
    for (const Endpoint* endpoint : peer.endpoints) {
        if (endpoint->stream != nullptr) resume(*endpoint->stream);
    }
    for (auto next = by_key_.lower_bound({peer.id, 0});
         next != by_key_.end() && next->first.first == peer.id;) {
        Stream& stream = *(next++)->second;
        if (stream.peer_serial != peer.serial) continue;
        resume(stream);
        if (stream.endpoint == nullptr && stream.backlog.empty())
            destroy(stream);
        else
            end(stream, peer.end_status(), peer.end_cause());
    }
}

void Streams::review(Stream& stream) {
    const bool is_ready =
        !stream.backlog.empty() && stream.endpoint != nullptr && !stream.endpoint->is_closing();
    if (std::exchange(stream.is_ready, is_ready) != is_ready)
        is_ready ? ready_.push_back(stream) : stream.unlink();
    if (stream.grant != nullptr) [[unlikely]]
        grant_if_due(worker_, stream);
}

void Streams::grant_withheld() {
    for (const auto& [key, stream] : by_key_) {
        if (stream->grant != nullptr) grant_if_due(worker_, *stream);
    }
}

// Those that it gives go to the back, so that a busy stream starves no other.
std::size_t Streams::poll(std::span<Endpoint*> endpoints) {
    std::size_t count = 0;
    for (; count < endpoints.size() && !ready_.empty(); count++) {
        if (count != 0 && ready_.front().endpoint == endpoints.front()) break;
        Stream& stream = ready_.pop_front();
        endpoints[count] = stream.endpoint;
        ready_.push_back(stream);
    }
    return count;
}

void Streams::forget(const Stream& stream) {
    if (latest_ == &stream) latest_ = nullptr;
    const auto found = by_key_.find(stream.key);
    if (found != by_key_.end() && found->second == &stream) by_key_.erase(found);
}

void Streams::destroy(Stream& stream) {
    forget(stream);
    stream.backlog.clear();
    review(stream);
    delete &stream;
}

}  // namespace weft::protocol::stream

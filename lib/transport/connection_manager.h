// A transport's own way to connect by socket address. It carries one request and one answer, which
// wireup/connection_manager.h draws. Faults are thrown as in a Conversation.
#pragma once

#include <functional>
#include <memory>

#include "base/conversation.h"
#include "base/log.h"

namespace weft::transport {

class Line {
public:
    Line() = default;
    Line(const Line&) = delete;
    Line& operator=(const Line&) = delete;
    virtual ~Line() = default;

    // The client's. None waits. After a withdrawal, an answer that has been given is still heard.
    virtual bool is_connected() = 0;
    virtual void say(const Note& request) = 0;
    virtual std::optional<Note> hear() = 0;
    virtual void withdraw() = 0;

    // The server's, from any thread. Returns whether the client has it.
    virtual bool answer(const Note& note) = 0;
    virtual SocketAddress origin() const = 0;
};

// Listens, and holds each caller until its request has come.
class Porter {
public:
    // Throws Error to have the caller dropped.
    using Take = std::function<void(std::unique_ptr<Line> caller, const Note& request)>;

    Porter() = default;
    Porter(const Porter&) = delete;
    Porter& operator=(const Porter&) = delete;
    virtual ~Porter() = default;

    // Call it after each alert. Returns how many callers have left.
    virtual unsigned advance(const Take& take) = 0;
};

// What both ends borrow from their worker.
struct Office {
    Events& events;
    Log& log;
    bool& alert;
    Clock::duration patience;
};

// Both throw if the address is none of the transport's.
struct ConnectionManager {
    std::unique_ptr<Line> (*dial)(const SocketAddress& server, const Office& office);
    std::unique_ptr<Porter> (*listen)(const SocketAddress& address, const Office& office);
};

}  // namespace weft::transport

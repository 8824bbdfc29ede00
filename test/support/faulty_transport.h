// shm, made to refuse messages, room and direct copies, and to be late, all by a seeded chance.
#pragma once

#include "transport/table.h"

namespace weft::test {

transport::Table faulty_transports();

}  // namespace weft::test

// The values of `user` and `group`, which are looked up in the user database as they are read.
#pragma once

#include <vector>

#include "values.h"

namespace orphan {

// Names or uids. A uid needs no entry in the database.
Result<std::vector<uid_t>> read_users(const Written& value);

// Names or gids, with the users that have one of them as a primary or a supplementary group.
Result<Groups> read_groups(const Written& value);

}  // namespace orphan

// The JSON form of what the looks have shown.
#pragma once

#include "orphan/model/json.h"
#include "orphan/model/usage.h"

namespace orphan {

void json_fields(JsonFields& field, Usage& usage);

}  // namespace orphan

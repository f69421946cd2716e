// The one place where reasons become words.
#pragma once

#include <string>
#include <string_view>

#include "orphan/model/grounds.h"
#include "orphan/model/reason.h"

namespace orphan {

// What the reason means in general, for when its grounds are no longer at hand.
std::string_view reason_meaning(Reason reason);

// With no grounds, it gives what `reason` means, or else nothing.
std::string in_words(const Grounds& grounds, Reason reason = Reason::kNone);

}  // namespace orphan

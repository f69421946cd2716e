#include "orphan/model/finding.h"

#include <array>

namespace orphan {
namespace {

constexpr std::array<std::string_view, 7> kStateNames = {
    "pending", "reaping", "spared", "would-reap", "stuck", "reaped", "running"};

}  // namespace

std::string_view state_name(State state) {
  return kStateNames.at(static_cast<size_t>(state));
}

std::optional<State> parse_state(std::string_view name) {
  for (size_t i = 0; i < kStateNames.size(); ++i) {
    if (kStateNames[i] == name) return static_cast<State>(i);
  }
  return std::nullopt;
}

}  // namespace orphan

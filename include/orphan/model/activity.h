// What a watched orphan did between two looks.
#pragma once

#include <array>
#include <optional>
#include <string_view>

namespace orphan {

// From the least use to the most.
enum class Activity { kIdle, kWaiting, kBusy, kWorking };
constexpr std::array<std::string_view, 4> kActivityNames = {"idle", "waiting", "busy", "working"};

constexpr std::string_view activity_name(Activity activity) {
  return kActivityNames.at(static_cast<size_t>(activity));
}

constexpr std::optional<Activity> parse_activity(std::string_view name) {
  for (size_t i = 0; i < kActivityNames.size(); ++i) {
    if (kActivityNames[i] == name) return static_cast<Activity>(i);
  }
  return std::nullopt;
}

}  // namespace orphan

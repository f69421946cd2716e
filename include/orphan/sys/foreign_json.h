// Reads another program's JSON, in which any member may be absent or of an unexpected type.
#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace orphan {

// Longer than any name that Kubernetes allows. It bounds what a reply costs to remember.
inline constexpr size_t kMaxForeignText = 320;

// Null if it is absent, or if `object` is not one.
inline const nlohmann::json& member_of(const nlohmann::json& object, std::string_view key) {
  static const nlohmann::json absent;
  const auto found = object.find(key);
  return found == object.end() ? absent : *found;
}

// Empty if it is not a string.
inline std::string text_of(const nlohmann::json& value) {
  return value.is_string() ? value.get_ref<const std::string&>().substr(0, kMaxForeignText) : "";
}

inline std::string text_of(const nlohmann::json& object, std::string_view key) {
  return text_of(member_of(object, key));
}

// The `message` of a JSON error, or the first line of whatever else a server refused with.
inline std::string refusal_in(std::string_view body) {
  const std::string message = text_of(nlohmann::json::parse(body, nullptr, false), "message");
  return message.empty() ? std::string(body.substr(0, body.find('\n')).substr(0, kMaxForeignText))
                         : message;
}

}  // namespace orphan

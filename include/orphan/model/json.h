// How values become JSON and back. A struct lists its fields once, for both directions:
//
//   ORPHAN_JSON_FIELDS(Losses, map_full, over_quota)
//
// or, where a field needs another name or form, in a function of its own namespace:
//
//   void json_fields(JsonFields& field, Workload& workload) {
//     field("pod", workload.pod);
//     field.or_null("namespace", workload.pod_namespace);
//   }
//
// A header can declare that function without including this one. Reading ignores unknown fields,
// and leaves a member alone if its field is absent, or null and the member is not optional.
#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "orphan/model/activity.h"
#include "orphan/model/finding.h"
#include "orphan/model/policy.h"
#include "orphan/model/reason.h"
#include "orphan/sys/clock.h"
#include "orphan/sys/result.h"

namespace orphan {

using Json = nlohmann::json;

// Thrown while reading. read_json() and parse_json() turn it into an Error.
struct BadJson : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <typename T>
inline constexpr bool kIsOptional = false;
template <typename T>
inline constexpr bool kIsOptional<std::optional<T>> = true;
template <typename T>
inline constexpr bool kIsVector = false;
template <typename T>
inline constexpr bool kIsVector<std::vector<T>> = true;

template <typename T>
void append_json(std::string& text, const T& value);

// Either writes each member that it is shown into an object, or reads it from one.
class JsonFields {
 public:
  static JsonFields writer(Json& object) { return {&(object = Json::object()), nullptr, nullptr}; }
  // Appends to text that has just opened an object. Long lists are written so, without a tree.
  static JsonFields writer(std::string& text) { return {nullptr, &text, nullptr}; }
  static JsonFields reader(const Json& object);

  bool reading() const { return in_ != nullptr; }
  bool has(const char* name) const { return reading() && in_->contains(name); }

  template <typename T>
  void operator()(const char* name, T& member) {
    if (!reading()) {
      write(name, member);
    } else if (const auto found = in_->find(name); found != in_->end()) {
      try {
        if (!found->is_null() || kIsOptional<T>) found->get_to(member);
      } catch (const std::exception&) {
        reject(name);
      }
    }
  }

  // Zero or the empty string is null in JSON.
  template <typename T>
  void or_null(const char* name, T& member) {
    std::optional<T> value;
    if (member != T()) value = member;
    (*this)(name, value);
    if (reading()) member = std::move(value).value_or(T());
  }

  // The field is left out, rather than null, if the member is empty.
  template <typename T>
  void if_set(const char* name, std::optional<T>& member) {
    if (reading() || member) (*this)(name, member);
  }

  // In a form of its own, such as HexId. Reading refuses what the form does not take.
  template <typename Form, typename T>
  void as(const char* name, T& member) {
    std::optional<T> value = member;
    as<Form>(name, value);
    if (reading() && value) member = std::move(*value);
  }
  template <typename Form, typename T>
  void as(const char* name, std::optional<T>& member) {
    if (!reading()) {
      write(name, member ? Form::write(*member) : Json());
    } else if (const auto found = in_->find(name); found != in_->end() && !found->is_null()) {
      member = Form::read(*found);
      if (!member) throw BadJson(std::string(name) + " must be " + Form::expected());
    }
  }

 private:
  [[noreturn]] static void reject(const char* name);

  JsonFields(Json* tree, std::string* text, const Json* in) : tree_(tree), text_(text), in_(in) {}

  template <typename T>
  void write(const char* name, const T& value) {
    if (tree_ != nullptr) return void((*tree_)[name] = value);
    text_->append(text_->back() == '{' ? "\"" : ",\"").append(name).append("\":");
    append_json(*text_, value);
  }

  // One of these is set.
  Json* tree_;
  std::string* text_;
  const Json* in_;
};

// A 64-bit id, which many readers of JSON would round as a number.
struct HexId {
  static std::string expected() { return "a hexadecimal string of at most 64 bits"; }
  static Json write(uint64_t id);
  static std::optional<uint64_t> read(const Json& json);
};

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be put in parentheses.
#define ORPHAN_JSON_FIELD(member) field(#member, value.member);
#define ORPHAN_JSON_FIELDS(Type, ...)                                         \
  inline void json_fields(::orphan::JsonFields& field, Type& value) {         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(ORPHAN_JSON_FIELD, __VA_ARGS__)) \
  }

// Maps an enum by its public names. The empty name is null, and an unknown one is an error.
#define ORPHAN_JSON_NAMES(Enum, name_of, parse)                                        \
  inline void to_json(::orphan::Json& json, Enum value) {                              \
    json = name_of(value).empty() ? ::orphan::Json() : ::orphan::Json(name_of(value)); \
  }                                                                                    \
  inline void from_json(const ::orphan::Json& json, Enum& value) {                     \
    const auto parsed = parse(json.is_null() ? "" : json.get<std::string>());          \
    if (!parsed) throw ::orphan::BadJson("unknown name");                              \
    value = *parsed;                                                                   \
  }

// NOLINTEND(bugprone-macro-parentheses)

ORPHAN_JSON_NAMES(Activity, activity_name, parse_activity)
ORPHAN_JSON_NAMES(Policy, policy_name, parse_policy)
ORPHAN_JSON_NAMES(Reason, reason_name, parse_reason)
ORPHAN_JSON_NAMES(State, state_name, parse_state)

template <typename T>
concept HasJsonFields = requires(JsonFields& field, T& value) {
  json_fields(field, value);
};

// One line of valid UTF-8. An invalid byte becomes U+FFFD; whatever could disturb a terminal (C0
// and C1 controls, DEL, line separators, direction overrides) becomes an escape.
std::string json_text(const Json& json);
// The same escapes, for valid JSON that somebody else wrote.
std::string printable_json(std::string text);

void append_json_string(std::string& text, const std::string& value);
void append_json_tree(std::string& text, const Json& value);

// Appends what json_text() would give, but with the fields in their own order.
template <typename T>
void append_json(std::string& text, const T& value) {
  if constexpr (std::is_same_v<T, bool>) {
    text += value ? "true" : "false";
  } else if constexpr (std::is_integral_v<T>) {
    text += std::to_string(value);
  } else if constexpr (std::is_same_v<T, std::string>) {
    append_json_string(text, value);
  } else if constexpr (kIsOptional<T>) {
    value ? append_json(text, *value) : void(text += "null");
  } else if constexpr (kIsVector<T>) {
    text += '[';
    for (const auto& element : value) {
      if (text.back() != '[') text += ',';
      append_json(text, element);
    }
    text += ']';
  } else if constexpr (HasJsonFields<T>) {
    text += '{';
    auto field = JsonFields::writer(text);
    json_fields(field, const_cast<T&>(value));  // A writer changes nothing.
    text += '}';
  } else {
    append_json_tree(text, value);
  }
}

template <HasJsonFields T>
std::string json_text(const T& value) {
  std::string text;
  append_json(text, value);
  return text;
}

template <typename T>
Result<T> read_json(const Json& json) {
  try {
    return json.get<T>();
  } catch (const std::exception& error) {
    return Error{error.what()};
  }
}

template <typename T>
Result<T> parse_json(std::string_view text) {
  const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (json.is_discarded()) return Error{"it is not JSON"};
  return read_json<T>(json);
}

// Takes exactly what format_time() gives.
std::optional<WallTime> parse_time(std::string_view text);

}  // namespace orphan

namespace nlohmann {

template <orphan::HasJsonFields T>
struct adl_serializer<T> {
  static void to_json(json& object, const T& value) {
    auto field = orphan::JsonFields::writer(object);
    json_fields(field, const_cast<T&>(value));  // A writer changes nothing.
  }
  static void from_json(const json& object, T& value) {
    auto field = orphan::JsonFields::reader(object);
    json_fields(field, value);
  }
};

template <typename T>
struct adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) {
    out = value ? json(*value) : json();
  }
  static void from_json(const json& in, std::optional<T>& value) {
    in.is_null() ? value.reset() : void(value = in.get<T>());
  }
};

// In nanoseconds.
template <>
struct adl_serializer<orphan::Duration> {
  static void to_json(json& out, orphan::Duration value);
  static void from_json(const json& in, orphan::Duration& value);
};

// In nanoseconds since boot.
template <>
struct adl_serializer<orphan::BootTime> {
  static void to_json(json& out, orphan::BootTime value);
  static void from_json(const json& in, orphan::BootTime& value);
};

// In the form of format_time(), so to the millisecond.
template <>
struct adl_serializer<orphan::WallTime> {
  static void to_json(json& out, orphan::WallTime value);
  static void from_json(const json& in, orphan::WallTime& value);
};

}  // namespace nlohmann

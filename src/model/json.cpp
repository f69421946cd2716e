#include "orphan/model/json.h"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace orphan {

JsonFields JsonFields::reader(const Json& object) {
  if (!object.is_object()) throw BadJson("it is not a JSON object");
  return {nullptr, nullptr, &object};
}

void JsonFields::reject(const char* name) {
  throw BadJson("bad \"" + std::string(name) + '"');
}

Json HexId::write(uint64_t id) {
  return fmt::format("{:x}", id);
}

std::optional<uint64_t> HexId::read(const Json& json) {
  if (!json.is_string()) return std::nullopt;
  const std::string_view text = json.get_ref<const std::string&>();
  uint64_t id = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), id, 16);
  return error == std::errc() && stop == text.end() ? std::optional(id) : std::nullopt;
}

std::string printable_json(std::string text) {
  if (std::ranges::all_of(text, [](unsigned char c) { return c < 0x7f; })) return text;
  // Given valid UTF-8 with no ASCII in it, printable() makes only \uXXXX escapes: JSON's own.
  std::string safe;
  for (auto next = text.begin(); next != text.end();) {
    const auto ascii = std::find_if(next, text.end(), [](unsigned char c) { return c < 0x80; });
    if (ascii != next) safe += printable({next, ascii});
    if (ascii == text.end()) break;
    *ascii == '\x7f' ? safe += "\\u007f" : safe += *ascii;
    next = ascii + 1;
  }
  return safe;
}

std::string json_text(const Json& json) {
  return printable_json(json.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace));
}

void append_json_string(std::string& text, const std::string& value) {
  const auto is_plain = [](unsigned char c) {
    return c >= ' ' && c < 0x7f && c != '"' && c != '\\';
  };
  if (!std::ranges::all_of(value, is_plain)) return void(text += json_text(Json(value)));
  text.append("\"").append(value).append("\"");
}

void append_json_tree(std::string& text, const Json& value) {
  if (value.is_string()) return append_json_string(text, value.get_ref<const std::string&>());
  text += value.is_null() ? "null" : json_text(value);
}

std::optional<WallTime> parse_time(std::string_view text) {
  using namespace std::chrono;
  if (text.size() != std::string_view("0000-00-00T00:00:00.000Z").size()) return std::nullopt;
  const auto number = [text](size_t start, size_t length) {
    unsigned value = 0;
    std::from_chars(text.data() + start, text.data() + start + length, value);
    return value;
  };
  const year_month_day date(year(number(0, 4)), month(number(5, 2)), day(number(8, 2)));
  // Nanoseconds in 64 bits reach no further.
  if (!date.ok() || date.year() < year(1678) || date.year() > year(2261)) return std::nullopt;
  const WallTime time = sys_days(date) + hours(number(11, 2)) + minutes(number(14, 2)) +
                        seconds(number(17, 2)) + milliseconds(number(20, 3));
  return format_time(time) == text ? std::optional(time) : std::nullopt;
}

}  // namespace orphan

namespace nlohmann {

using orphan::BootTime;
using orphan::Duration;
using orphan::WallTime;

void adl_serializer<Duration>::to_json(json& out, Duration value) {
  out = value.count();
}

void adl_serializer<Duration>::from_json(const json& in, Duration& value) {
  value = Duration(in.get<Duration::rep>());
}

void adl_serializer<BootTime>::to_json(json& out, BootTime value) {
  out = value.time_since_epoch();
}

void adl_serializer<BootTime>::from_json(const json& in, BootTime& value) {
  value = BootTime(in.get<Duration>());
}

void adl_serializer<WallTime>::to_json(json& out, WallTime value) {
  out = orphan::format_time(value);
}

void adl_serializer<WallTime>::from_json(const json& in, WallTime& value) {
  const std::optional<WallTime> time = orphan::parse_time(in.get<std::string>());
  if (!time) throw orphan::BadJson("it is not a time");
  value = *time;
}

}  // namespace nlohmann

#include "orphan/sys/text.h"

#include <fmt/format.h>

#include <algorithm>

namespace orphan {
namespace {

struct Character {
  char32_t value = 0;
  size_t length = 0;  // 0 if the text does not begin with valid UTF-8.
};

// The C library's decoders follow the locale, and a daemon has none.
Character decode(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return {};
  char32_t value = lead & (0x7fU >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80) return {};
    value = value << 6 | (text[i] & 0x3f);
  }
  const char32_t least = length == 4 ? 0x10000 : length == 3 ? 0x800 : 0x80;
  if (value < least || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff)) return {};
  return {value, length};
}

// C1 controls, line and paragraph separators, and the marks that reorder text.
bool disturbs_display(char32_t c) {
  return (c >= 0x80 && c < 0xa0) || c == 0x61c || c == 0x200e || c == 0x200f ||
         (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

bool plain_ascii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c >= ' ' && c < 127; });
}

}  // namespace

Command split_command(std::string_view raw, size_t most) {
  raw = raw.substr(0, raw.find_last_not_of('\0') + 1);
  Command command;
  if (!raw.empty()) command.reserve(std::min<size_t>(std::ranges::count(raw, '\0'), most) + 1);
  for (size_t start = 0; start < raw.size();) {
    const size_t end =
        command.size() < most ? std::min(raw.find('\0', start), raw.size()) : raw.size();
    command.emplace_back(raw.substr(start, end - start));
    start = end + 1;
  }
  if (command.size() > most) std::replace(command.back().begin(), command.back().end(), '\0', ' ');
  return command;
}

std::string join_command(const Command& command) {
  std::string line;
  for (const std::string& argument : command) {
    if (&argument != command.data()) line += ' ';
    line += argument;
  }
  return line;
}

std::string valid_utf8(std::string_view text) {
  if (plain_ascii(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const size_t length = decode(text).length;
    out += length == 0 ? "\xef\xbf\xbd" : text.substr(0, length);
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string printable(std::string_view text) {
  if (plain_ascii(text)) return std::string(text);
  std::string out;
  while (!text.empty()) {
    const auto [value, length] = decode(text);
    if (value == '\n' || value == '\t' || value == '\r') {
      out += value == '\n' ? "\\n" : value == '\t' ? "\\t" : "\\r";
    } else if (length == 0 || value < ' ' || value == 0x7f) {
      out += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    } else if (disturbs_display(value)) {
      out += fmt::format("\\u{:04x}", static_cast<unsigned>(value));
    } else {
      out += text.substr(0, length);
    }
    text.remove_prefix(std::max<size_t>(length, 1));
  }
  return out;
}

std::string format_bytes(uint64_t bytes) {
  constexpr std::string_view kUnits = "BKMGTPE";
  auto value = static_cast<double>(bytes);
  size_t unit = 0;
  for (; value >= 1023.5; ++unit) value /= 1024;
  return fmt::format("{:.{}f}{}", value, unit > 0 && value < 9.95 ? 1 : 0, kUnits[unit]);
}

}  // namespace orphan

#include "orphan/view/terminal.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <clocale>
#include <cstdlib>
#include <cwchar>

#include "orphan/sys/text.h"

namespace orphan::cli {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool locale_is_utf8() {
  for (const char* name : {"LC_ALL", "LC_CTYPE", "LANG"}) {
    const std::string_view value = variable(name);
    if (value.empty()) continue;
    return value.find("UTF-8") != std::string_view::npos ||
           value.find("utf8") != std::string_view::npos;
  }
  return false;
}

struct Glyph {
  size_t bytes = 1;
  size_t columns = 1;
};

// Command lines are UTF-8 whatever the user's locale. An unknown character counts as wide, so that
// a line may fall short but cannot wrap.
Glyph first_glyph(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {};
  const size_t bytes = std::min<size_t>(lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2, text.size());
  static auto* const utf8 = ::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  auto* const previous = ::uselocale(utf8);
  wchar_t character = 0;
  std::mbstate_t state{};
  const bool decoded = std::mbrtowc(&character, text.data(), bytes, &state) == bytes;
  const int columns = decoded ? ::wcwidth(character) : -1;
  ::uselocale(previous);
  return {bytes, columns < 0 ? 2 : static_cast<size_t>(columns)};
}

}  // namespace

Terminal Terminal::of(int fd) {
  Terminal terminal;
  terminal.unicode = locale_is_utf8();
  winsize size{};
  if (::ioctl(fd, TIOCGWINSZ, &size) != 0) return terminal;
  const int64_t asked = std::strtol(variable("COLUMNS").data(), nullptr, 10);
  terminal.columns = asked > 0 ? asked : size.ws_col > 0 ? size.ws_col : 80;
  terminal.rows = size.ws_row > 0 ? size.ws_row : 24;
  terminal.colour = variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return terminal;
}

std::string Terminal::paint(std::string_view text, Colour with) const {
  constexpr std::array<int, 7> kCodes = {0, 1, 2, 31, 32, 33, 36};
  if (!colour || with == Colour::kNone || text.empty()) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(with)), text);
}

std::string Terminal::clip(std::string_view text, size_t width) const {
  if (display_width(text) <= width) return std::string(text);
  const std::string_view ellipsis = unicode ? "…" : "..";
  size_t used = display_width(ellipsis);
  if (used > width) return "";
  size_t end = 0;
  for (Glyph next = first_glyph(text); used + next.columns <= width;
       next = first_glyph(text.substr(end))) {
    used += next.columns;
    end += next.bytes;
  }
  return std::string(text.substr(0, end)).append(ellipsis);
}

std::string Terminal::wrap(std::string_view text, size_t indent) const {
  if (!interactive()) return std::string(text);
  std::string out;
  size_t column = indent;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find(' ', start), text.size());
    const std::string_view word = text.substr(start, end - start);
    const size_t width = display_width(word);
    if (start > 0 && column + 1 + width > columns) {
      out.append("\n").append(indent, ' ');
      column = indent;
    } else if (start > 0) {
      out += ' ';
      ++column;
    }
    out += word;
    column += width;
    start = end + 1;
  }
  return out;
}

size_t display_width(std::string_view text) {
  if (std::all_of(text.begin(), text.end(), [](unsigned char c) { return c < 0x80; })) {
    return text.size();
  }
  size_t width = 0;
  while (!text.empty()) {
    const Glyph glyph = first_glyph(text);
    width += glyph.columns;
    text.remove_prefix(glyph.bytes);
  }
  return width;
}

std::string printable_lines(std::string_view text) {
  std::string out;
  for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
    out.append(printable(text.substr(0, end))).append("\n");
    text.remove_prefix(end + 1);
  }
  return out + printable(text);
}

}  // namespace orphan::cli

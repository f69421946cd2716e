// Where output goes, and how much room text takes there.
#pragma once

#include <string>
#include <string_view>

namespace orphan::cli {

enum class Colour { kNone, kBold, kDim, kRed, kGreen, kYellow, kCyan };

// The default is a pipe: no limits and no colour.
struct Terminal {
  size_t columns = 0;
  size_t rows = 0;
  bool colour = false;
  bool unicode = false;  // Whether our own symbols may be other than ASCII.

  // Honours NO_COLOR, TERM=dumb, COLUMNS and the locale.
  static Terminal of(int fd);

  bool interactive() const { return columns != 0; }
  std::string paint(std::string_view text, Colour with) const;
  // At most `width` columns of printable text, with an ellipsis if that is not all of it.
  std::string clip(std::string_view text, size_t width) const;
  // Breaks printable text at spaces to fit. It starts in column `indent`, as do later lines.
  std::string wrap(std::string_view text, size_t indent = 0) const;
};

// In columns, of text that printable() has passed.
size_t display_width(std::string_view text);

// printable(), except that newlines stay.
std::string printable_lines(std::string_view text);

}  // namespace orphan::cli

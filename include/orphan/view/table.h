// A table that fits the terminal. It escapes every cell, so cells may hold anything.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "orphan/view/terminal.h"

namespace orphan::cli {

struct Column {
  std::string_view heading;
  bool right_aligned = false;
  size_t least_width = 0;  // How far it may be clipped on a terminal; 0 is not at all.
  int expendable = 0;      // If clipping is not enough, the highest is left out; 0 never is.
  // What the reader came for, such as the command. Expendable columns are left out until it has
  // three tenths of the line, and it gets twice the room of any other column that is clipped.
  bool main = false;
};

struct Cell {
  std::string text;
  std::string tail{};  // Follows the text and is clipped last, such as " (exit 1)".
  Colour colour = Colour::kNone;
};

class Table {
 public:
  explicit Table(std::vector<Column> columns, size_t expected_rows = 0);

  // Fills row after row, from left to right. An empty cell shows as "-".
  void add(const Cell& cell);

  // With its heading. Nothing is clipped or left out unless `terminal` is interactive.
  std::string render(const Terminal& terminal) const;

 private:
  struct Stored {
    std::string text;  // With its tail.
    size_t tail_bytes = 0;
    size_t width = 0;
    Colour colour = Colour::kNone;
  };

  // 0 for a column that is left out.
  std::vector<size_t> choose_widths(const Terminal& terminal) const;

  std::vector<Column> columns_;
  std::vector<size_t> widest_;
  std::vector<Stored> cells_;
};

}  // namespace orphan::cli

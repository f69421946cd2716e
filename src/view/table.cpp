#include "orphan/view/table.h"

#include <algorithm>
#include <optional>

#include "orphan/sys/text.h"

namespace orphan::cli {
namespace {

constexpr size_t kGap = 2;
// In a pipe a longer cell overflows, or one long command line would pad every row.
constexpr size_t kMostPadding = 60;

size_t line_width(const std::vector<size_t>& widths) {
  size_t total = 0;
  for (const size_t width : widths) total += width == 0 ? 0 : width + kGap;
  return total == 0 ? 0 : total - kGap;
}

// Narrows the widest column first, until the line fits or each is at its floor.
void narrow(const std::vector<Column>& columns, std::vector<size_t>& widths,
            const std::vector<size_t>& floors, size_t room) {
  const auto weight = [&](size_t i) { return columns[i].main ? widths[i] : 2 * widths[i]; };
  while (line_width(widths) > room) {
    std::optional<size_t> widest;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] > floors[i] && (!widest || weight(i) >= weight(*widest))) widest = i;
    }
    if (!widest) return;
    widths[*widest] = std::min(widths[*widest] - 1, std::max(room, floors[*widest]));
  }
}

// Zeroes the floors of expendable columns until the line fits. Those that are wanted most come back
// first, so a narrow one stays if it was a wide one that was in the way.
void leave_out(const std::vector<Column>& columns, std::vector<size_t>& floors, size_t room) {
  const std::vector<size_t> wanted = floors;
  std::vector<size_t> expendable;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].expendable == 0) continue;
    expendable.push_back(i);
    floors[i] = 0;
  }
  std::ranges::stable_sort(expendable, {}, [&](size_t i) { return columns[i].expendable; });
  for (const size_t i : expendable) {
    floors[i] = wanted[i];
    if (line_width(floors) > room) floors[i] = 0;
  }
}

std::string clip_before_tail(std::string_view text, size_t tail_bytes, size_t width,
                             const Terminal& terminal) {
  const std::string_view tail = text.substr(text.size() - tail_bytes);
  const size_t tail_width = display_width(tail);
  if (tail_width + 4 > width) return terminal.clip(text, width);
  return terminal.clip(text.substr(0, text.size() - tail_bytes), width - tail_width).append(tail);
}

}  // namespace

Table::Table(std::vector<Column> columns, size_t expected_rows)
    : columns_(std::move(columns)), widest_(columns_.size()) {
  cells_.reserve((expected_rows + 1) * columns_.size());
  for (const Column& column : columns_) add({std::string(column.heading), "", Colour::kBold});
}

void Table::add(const Cell& cell) {
  const std::string tail = printable(cell.tail);
  std::string text = cell.text.empty() ? "-" : printable(cell.text);
  text += tail;
  const size_t width = display_width(text);
  size_t& widest = widest_[cells_.size() % columns_.size()];
  widest = std::max(widest, width);
  cells_.push_back({std::move(text), tail.size(), width, cell.colour});
}

std::vector<size_t> Table::choose_widths(const Terminal& terminal) const {
  std::vector<size_t> widths = widest_;
  if (!terminal.interactive()) {
    for (size_t& width : widths) width = std::min(width, kMostPadding);
    return widths;
  }
  std::vector<size_t> floors = widths;
  for (size_t i = 0; i < floors.size(); ++i) {
    if (columns_[i].least_width > 0) floors[i] = std::min(floors[i], columns_[i].least_width);
  }
  std::vector<size_t> roomy = floors;
  for (size_t i = 0; i < roomy.size(); ++i) {
    if (columns_[i].main) roomy[i] = std::clamp(terminal.columns * 3 / 10, floors[i], widths[i]);
  }
  leave_out(columns_, roomy, terminal.columns);
  for (size_t i = 0; i < roomy.size(); ++i) {
    if (roomy[i] == 0) widths[i] = 0;
  }
  narrow(columns_, widths, roomy, terminal.columns);
  narrow(columns_, widths, floors, terminal.columns);
  narrow(columns_, widths, std::vector<size_t>(widths.size(), 0), terminal.columns);
  return widths;
}

std::string Table::render(const Terminal& terminal) const {
  const std::vector<size_t> widths = choose_widths(terminal);
  std::string out;
  out.reserve((line_width(widths) + 1) * (cells_.size() / columns_.size()));
  size_t owed = 0;  // Spaces, which are written only if something follows them.
  for (size_t i = 0; i < cells_.size(); ++i) {
    const size_t column = i % columns_.size();
    if (const size_t width = widths[column]; width > 0) {
      const Stored& cell = cells_[i];
      const bool clips = terminal.interactive() && cell.width > width;
      const std::string clipped =
          clips ? clip_before_tail(cell.text, cell.tail_bytes, width, terminal) : "";
      const std::string& text = clips ? clipped : cell.text;
      const size_t padding = width - std::min(width, clips ? display_width(text) : cell.width);
      const bool right = columns_[column].right_aligned;
      out.append(owed + (right ? padding : 0), ' ');
      if (terminal.colour) {
        out += terminal.paint(text, cell.colour);
      } else {
        out += text;
      }
      owed = (right ? 0 : padding) + kGap;
    }
    if (column + 1 == columns_.size()) {
      out += '\n';
      owed = 0;
    }
  }
  return out;
}

}  // namespace orphan::cli

#include "question.h"

#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "orphan/sys/files.h"
#include "orphan/sys/spelling.h"
#include "orphan/view/listing.h"

namespace orphan::ctl {
namespace {

// In lower case and without the spaces around it. Empty if the line was not finished.
std::string answer_to(const std::string& question) {
  ::tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed before the question is no answer to it.
  if (!write_all(STDERR_FILENO, question)) return {};
  std::string answer;
  char c = 0;
  while (::read(STDIN_FILENO, &c, 1) == 1 && c != '\n') {
    if (c != ' ' || !answer.empty()) answer += c;
  }
  if (c == '\n') return lower_case(answer.substr(0, answer.find_last_not_of(' ') + 1));
  (void)write_all(STDERR_FILENO, "\n");
  return {};
}

bool is_yes(std::string_view answer) {
  return answer == "y" || answer == "yes";
}

Error no_terminal(const std::string& what) {
  return {fmt::format(
      "not reaping {}: there is no terminal to ask on (pass --yes, or --dry-run to look first)",
      what)};
}

}  // namespace

std::string count(const std::vector<Record>& records) {
  const size_t objects =
      std::ranges::count_if(records, [](const Record& one) { return one.object.has_value(); });
  std::string processes = cli::count_of(records.size() - objects, "process", "processes");
  if (objects == 0) return processes;
  return (objects == records.size() ? "" : processes + " and ") +
         cli::count_of(objects, "Docker object", "Docker objects");
}

std::string section(std::string_view verb, const std::vector<Record>& records,
                    const cli::View& view) {
  return fmt::format("{} {}:\n{}", verb, count(records), render_list(cli::select(records), view));
}

bool can_ask() {
  return ::isatty(STDIN_FILENO) != 0 && ::isatty(STDERR_FILENO) != 0;
}

Result<> ask_to_reap(const std::string& preview, const std::string& what) {
  if (!can_ask()) return no_terminal(what);
  if (is_yes(answer_to(fmt::format("{}\nReap {}? [y/N] ", preview, what)))) return {};
  return Error{"nothing was reaped"};
}

Result<std::set<size_t>> parse_numbers(std::string_view text, size_t last) {
  std::set<size_t> numbers;
  for (size_t at = 0; (at = text.find_first_not_of(" ,", at)) != std::string_view::npos;) {
    const std::string_view word = text.substr(at, text.find_first_of(" ,", at) - at);
    at += word.size();
    const char* const end = word.data() + word.size();
    size_t from = 0;
    const char* next = std::from_chars(word.data(), end, from).ptr;
    size_t to = from;
    if (next != end && *next == '-') next = std::from_chars(next + 1, end, to = 0).ptr;
    if (next != end || from < 1 || to < from || to > last) {
      return Error{
          fmt::format("\"{}\" is not a number from 1 to {}, as in the column #", word, last)};
    }
    while (from <= to) numbers.insert(from++);
  }
  return numbers;
}

Result<std::set<size_t>> ask_which(const std::string& preview, size_t processes,
                                   const std::set<size_t>& offered, size_t trees) {
  const std::string what = cli::count_of(processes, "process", "processes");
  if (!can_ask()) return no_terminal(what);
  const std::string question = offered.empty() ? "Reap any of them? [N, or numbers such as 1 3-5]"
                               : trees == 1
                                   ? fmt::format("Reap {}? [y/N]", what)
                                   : fmt::format("Reap {}? [y/N, or numbers such as 1 3-5]", what);
  const std::string answer = answer_to(fmt::format("{}\n{} ", preview, question));
  if (is_yes(answer) && !offered.empty()) return offered;
  if (answer.find_first_of("0123456789") == std::string::npos) return Error{"nothing was reaped"};
  Result<std::set<size_t>> numbers = parse_numbers(answer, trees);
  return numbers ? numbers : Error{"nothing was reaped: " + numbers.error().message};
}

Arguments question_arguments() {
  return {{"--yes", 'y', "", "Do not ask", [](O o, Text) { return set(o.yes, true); }},
          {"--dry-run", 'n', "", "Only show what would be reaped",
           [](O o, Text) { return set(o.dry_run, true); }}};
}

}  // namespace orphan::ctl

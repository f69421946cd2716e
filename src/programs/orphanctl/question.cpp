#include "question.h"

#include <fmt/format.h>
#include <termios.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>

#include "orphan/sys/files.h"
#include "orphan/view/listing.h"

namespace orphan::ctl {
namespace {

bool confirmed(const std::string& question) {
  ::tcflush(STDIN_FILENO, TCIFLUSH);  // What was typed before the question is no answer to it.
  if (!write_all(STDERR_FILENO, question)) return false;
  std::string answer;
  char c = 0;
  while (::read(STDIN_FILENO, &c, 1) == 1 && c != '\n') {
    if (c != ' ') answer += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  if (c != '\n') (void)write_all(STDERR_FILENO, "\n");
  return c == '\n' && (answer == "y" || answer == "yes");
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

Result<> ask_to_reap(const std::string& preview, const std::string& what) {
  if (::isatty(STDIN_FILENO) == 0 || ::isatty(STDERR_FILENO) == 0) {
    return Error{
        fmt::format("not reaping {}: there is no terminal to ask on (pass --yes, or "
                    "--dry-run to look first)",
                    what)};
  }
  if (!confirmed(fmt::format("{}\nReap {}? [y/N] ", preview, what))) {
    return Error{"nothing was reaped"};
  }
  return {};
}

Arguments question_arguments() {
  return {{"--yes", 'y', "", "Do not ask", [](O o, Text) { return set(o.yes, true); }},
          {"--dry-run", 'n', "", "Only show what would be reaped",
           [](O o, Text) { return set(o.dry_run, true); }}};
}

}  // namespace orphan::ctl

// Patterns that are valid, but were written in another notation and so match nothing.

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "orphan/sys/spelling.h"
#include "slips.h"

namespace orphan {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool has(std::string_view text, std::string_view part) {
  return text.find(part) != kNone;
}

// The pattern with `_` for each escaped character and each member of a set: those are taken as
// meant.
std::string unescaped_part(std::string_view pattern) {
  std::string plain(pattern);
  for (size_t at = 0; at < plain.size(); ++at) {
    if (plain[at] == '\\' && at + 1 < plain.size()) {
      plain[at + 1] = '_';
    } else if (plain[at] == '[') {
      for (const size_t end = std::min(plain.find(']', at + 2), plain.size()); at + 1 < end;) {
        plain[++at] = '_';
      }
    }
  }
  return plain;
}

// `["a", "b"]` for "a|b", or as an example if the pattern is more intricate than that.
std::string as_list(std::string_view pattern) {
  if (pattern.find_first_of("(){}^$\\\"") != kNone || has(pattern, ".*") || pattern.size() > 60) {
    return R"(["a", "b"])";
  }
  std::vector<std::string> items;
  while (!pattern.empty()) {
    const size_t end = std::min(pattern.find_first_of("|,;"), pattern.size());
    if (const auto item = trim(pattern.substr(0, end)); !item.empty()) {
      items.push_back(in_quotes(item));
    }
    pattern.remove_prefix(std::min(end + 1, pattern.size()));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

// A shell's command line may well hold `a | b` or `a || b`.
bool has_alternatives(std::string_view plain, bool command_line) {
  for (size_t at = plain.find('|'); at != kNone; at = plain.find('|', at + 1)) {
    const bool pipe = at > 0 && (plain[at - 1] == ' ' || plain[at - 1] == '|');
    if (!command_line || !pipe) return true;
  }
  return false;
}

bool has_brace_list(std::string_view plain) {
  const size_t open = plain.find('{');
  const size_t close = plain.find('}', open);
  if (close == kNone) return false;
  const std::string_view inside = plain.substr(open, close - open);
  return has(inside, ",") && inside.find_first_of("\"' :") == kNone;
}

bool has_class_escape(std::string_view pattern) {
  for (size_t at = 0; (at = pattern.find('\\', at)) != kNone && at + 1 < pattern.size(); at += 2) {
    if (std::string_view("dDwWsSb").find(pattern[at + 1]) != kNone) return true;
  }
  return false;
}

bool has_repetition(std::string_view plain) {
  constexpr std::array kRepeats = {".+", "]+", "]{", ")+", ")?", "(?"};
  return std::ranges::any_of(kRepeats, [&](const char* repeat) { return has(plain, repeat); });
}

// "fsck.*" means a dot, and "restic.*" seldom does. A bare `*` shows that its author knows globs.
bool has_dot_star(std::string_view plain, const Globs& others) {
  constexpr std::array<std::string_view, 5> kFamilies = {"fsck", "mkfs", "mount", "umount", "vim"};
  const size_t first = plain.find(".*");
  if (first == kNone) return false;
  for (size_t at = plain.find('*'); at != kNone; at = plain.find('*', at + 1)) {
    if (at == 0 || plain[at - 1] != '.') return false;
  }
  if (first == 0 || first != plain.rfind(".*")) return true;
  const std::string_view stem = plain.substr(0, first);
  const bool version = std::isdigit(static_cast<unsigned char>(stem.back())) != 0;
  return !version && std::ranges::count(kFamilies, stem) + std::ranges::count(others, stem) == 0;
}

// What a shell would have replaced before the process started: ~/bin, $HOME or ${DIR}. In the code
// that follows a shell's -c, it is still there.
bool has_expansion(std::string_view plain) {
  plain = plain.substr(0, plain.find(" -c "));
  const size_t start = std::min(plain.find_first_not_of('*'), plain.size());
  const std::string_view first = plain.substr(start);
  return plain.starts_with('~') || first.starts_with("~/") || plain.starts_with("%h/") ||
         (first.size() > 1 && plain.starts_with('$')) || has(plain, " ~/") || has(plain, "=~/") ||
         has(plain, "$HOME") || has(plain, "$USER") || has(plain, "${");
}

// What comes along when text is copied from a web page or a word processor: no-break and zero-width
// spaces, a soft hyphen, and a dash for the hyphens of an option.
bool has_typography(std::string_view plain) {
  constexpr std::array kMarks = {"\u00a0", "\u202f", "\u3000", "\u200b",  "\u2060",
                                 "\ufeff", "\u00ad", "\u2011", " \u2013", " \u2014"};
  return std::ranges::any_of(kMarks, [&](const char* mark) { return has(plain, mark); });
}

}  // namespace

std::optional<ConfigWarning> pattern_slip(std::string_view key, std::string_view pattern,
                                          const Globs& others) {
  const bool command_line = key == "root" || key == "process" || key == "except";
  const bool program = key == "root_program" || key == "program";
  const std::string plain = unescaped_part(pattern);
  const auto slip = [&](std::string_view problem, std::string cure) {
    return ConfigWarning{"", fmt::format("{}: {} {}", key, in_quotes(pattern), problem),
                         std::move(cure)};
  };
  const auto regex = [&](std::string cure) {
    return slip("looks like a regular expression, but patterns know only *, ? and [a-z]",
                std::move(cure));
  };
  if (has_typography(plain)) {
    return slip("has an invisible character or a long dash",
                "type it again, or write ? for that character");
  }
  if (has_expansion(plain)) {
    return slip("has a ~ or a variable, which orphand does not expand",
                "write the full path, as in /home/*/bin, or [~] and [$] for those characters");
  }
  if (has_alternatives(plain, command_line)) {
    return regex(fmt::format("write a list, as in {}, or [|] for the character", as_list(pattern)));
  }
  if (plain.starts_with('^') || plain.ends_with('$')) {
    return regex("leave out ^ and $, since a pattern always matches the whole text");
  }
  // systemd writes a hyphen in a cgroup's name as \x2d, which is none of these.
  if (has_class_escape(pattern)) return regex(R"(write [0-9] for \d, and * for any text)");
  if (has_repetition(plain)) return regex("write * for any text, and ? for one character");
  if (has_dot_star(plain, others)) return regex("write * in place of .*, or [.]* for a real dot");
  if (has_brace_list(plain) ||
      (!command_line && key != "cwd" && plain.find_first_of(",;") != kNone)) {
    return slip("is one pattern, separators and all", "write a list, as in " + as_list(pattern));
  }
  if (trim(plain) != plain) return slip("begins or ends with a space", "take the space out");
  if (key.ends_with("subcommand") && has(plain, " ")) {
    return slip("has a space, but is compared with one word", "give only the first word");
  }
  if (program && has(plain, " ")) {
    return slip("has a space, but is compared with the program's name alone",
                fmt::format("use `{}` to match arguments, a list for several names, or [ ] for a "
                            "space in a name",
                            key == "program" ? "process" : "root"));
  }
  return std::nullopt;
}

}  // namespace orphan

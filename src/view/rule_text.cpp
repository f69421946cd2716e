#include "rule_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <cctype>

#include "orphan/model/json.h"
#include "orphan/rules/glob.h"
#include "orphan/rules/privacy.h"
#include "orphan/rules/program.h"
#include "orphan/rules/rules.h"

namespace orphan::cli {
namespace {

constexpr size_t kLongestLine = 200;

void replace_all(std::string& text, std::string_view old, std::string_view with) {
  for (size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
}

// A pattern for this text as the daemon has it, which a reply may not give in full.
std::string pattern_for(std::string_view text, bool cut) {
  std::string pattern = escape_glob(valid_utf8(text)) + (cut ? "*" : "");
  // An invalid byte was replaced, or an argument was masked.
  for (const std::string_view lost : {"\xef\xbf\xbd", R"(\*\*\*)"}) replace_all(pattern, lost, "*");
  return pattern;
}

// Escapes what would draw a warning that the pattern looks like a regular expression or a list.
std::string plainly_meant(std::string_view pattern, std::string_view suspect) {
  std::string out;
  for (size_t at = 0; at < pattern.size(); ++at) {
    const char c = pattern[at];
    const char next = at + 1 < pattern.size() ? pattern[at + 1] : '\0';
    const bool repeats = c == '+' && !out.empty() &&
                         std::string_view(".])").find(out.back()) != std::string_view::npos;
    const bool outer_space = c == ' ' && (at == 0 || next == '\0');
    if (repeats || outer_space || (c == '.' && next == '*') ||
        suspect.find(c) != std::string_view::npos) {
      out += '\\';
    }
    out += c;
    if (c == '\\' && next != '\0') out += pattern[++at];
  }
  return out;
}

std::string name_pattern(const Who& who) {
  const std::string name = program_name(who.command);
  if (name.empty()) return "";
  std::string pattern = pattern_for(name, who.command_cut && who.command.back().ends_with(name));
  replace_all(pattern, "/", "*");  // A module's name may have one, and `program` may not.
  if (pattern.find_first_not_of('*') == std::string::npos) return "";
  return plainly_meant(pattern, "|^${~,; ");
}

// Its command line, with any number in place of each number, since ports and pids differ next time.
std::string line_pattern(const Who& who) {
  const std::string line = join_command(who.command);
  const std::string exact =
      pattern_for(line.substr(0, kLongestLine), who.command_cut || line.size() > kLongestLine);
  std::string pattern = exact.substr(0, exact.find(' '));
  bool in_number = false;
  for (const char c : exact.substr(pattern.size())) {
    const bool digit = std::isdigit(static_cast<unsigned char>(c)) != 0;
    if (!digit || !in_number) pattern += digit ? '*' : c;
    in_number = digit;
  }
  return plainly_meant(pattern, "|^${~");
}

// As a `program`, the name of an interpreter also matches every script that it runs.
bool is_interpreter(const Who& who) {
  const Command with_script{program_name(who.command), "script"};
  return !find_program(with_script).interpreter.empty();
}

bool name_says_little(const Who& who) {
  return is_interpreter(who) || program_name(who.command) == "java";
}

// Leaves out the scripts of an interpreter, and yet covers any code that it is given with -c.
std::string without_scripts(std::string_view key, const Who& who, const std::string& name) {
  const Globs patterns{'*' + name + " -*", '*' + name};
  const bool fits = is_interpreter(who) && any_glob_matches(patterns, join_command(who.command));
  return fits ? assignment(key, patterns) : "";
}

// Empty if any of them has none.
Globs patterns_of(const std::vector<const Who*>& all, std::string (*pattern_of)(const Who&)) {
  Globs patterns;
  for (const Who* who : all) {
    std::string pattern = pattern_of(*who);
    if (pattern.empty()) return {};
    if (std::ranges::count(patterns, pattern) == 0) patterns.push_back(std::move(pattern));
  }
  return patterns;
}

// Rules must have different names, so what a name does not show goes into a checksum.
std::string rule_name(const std::string& wanted, const std::string& unshown) {
  constexpr std::string_view kPlain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-";
  std::string name = wanted.substr(0, 60);
  std::erase_if(name, [&](char c) { return kPlain.find(c) == std::string_view::npos; });
  if (name == wanted && unshown.empty()) return name;
  const std::string whole = wanted + unshown;
  const auto* bytes = reinterpret_cast<const Bytef*>(whole.data());
  return fmt::format("{}-{:08x}", name, ::crc32_z(0, bytes, whole.size()));
}

struct Draft {
  explicit Draft(const RuleTarget& of)
      : target(of),
        root(of.root == nullptr ? "" : name_pattern(*of.root)),
        programs(patterns_of(of.programs, name_pattern)) {}

  // `distinct` is what sets it apart from other rules with this verb for the same programs.
  std::string text(std::string_view verb, const std::string& rest,
                   const std::string& distinct) const {
    std::string name = fmt::format("{}-{}", verb, programs.empty() ? "containers" : programs[0]);
    std::string keys;
    if (!root.empty()) {
      name += "-of-" + root;
      keys += assignment("root_program", {root});
    }
    if (!programs.empty()) keys += assignment("program", programs);
    if (target.user) {
      name += fmt::format("-for-{}", *target.user);
      keys += fmt::format("user = {}\n", *target.user);
    }
    if (!target.pod_namespace.empty()) {
      name += "-in-" + target.pod_namespace;
      keys += assignment("namespace", {pattern_for(target.pod_namespace, false)});
    }
    return "[[rule]]\n" + assignment("name", {rule_name(name, distinct)}) + keys + rest;
  }

  const RuleTarget& target;
  std::string root;
  Globs programs;
};

}  // namespace

// The escapes of a JSON string are valid in TOML too.
std::string assignment(std::string_view key, const std::vector<std::string>& values) {
  std::vector<std::string> quoted;
  quoted.reserve(values.size());
  for (const std::string& value : values) quoted.push_back(json_text(value));
  if (quoted.size() == 1) return fmt::format("{} = {}\n", key, quoted[0]);
  return fmt::format("{} = [{}]\n", key, fmt::join(quoted, ", "));
}

std::string write_keep_rule(const RuleTarget& target) {
  const Draft draft(target);
  if (target.programs.empty() ? draft.root.empty() : draft.programs.empty()) return "";
  std::string rest;
  if (!draft.root.empty()) rest += without_scripts("root", *target.root, draft.root);
  if (target.programs.size() == 1) {
    rest += without_scripts("process", *target.programs[0], draft.programs[0]);
  }
  return draft.text("keep", rest + assignment("action", {"keep"}), "");
}

std::string write_reap_rule(const RuleTarget& target, std::string_view verb,
                            const std::string& effect) {
  const Draft draft(target);
  if (draft.root.empty() || draft.programs.empty() != target.programs.empty()) return "";
  // `sh -c ***` would stand for every script.
  const auto lost = [&](const Who* who) {
    const auto is_masked = [](const std::string& argument) { return argument.starts_with(kMask); };
    return (target.from_history && who->command.size() == 1) ||
           std::ranges::any_of(who->command, is_masked);
  };
  std::string rest;
  // One client, such as `docker`, creates containers of every kind.
  if (target.programs.empty() || name_says_little(*target.root)) {
    if (lost(target.root)) return "";
    rest += assignment("root", {line_pattern(*target.root)});
  }
  if (std::ranges::any_of(target.programs, [](const Who* who) { return name_says_little(*who); })) {
    if (std::ranges::any_of(target.programs, lost)) return "";
    rest += assignment("process", patterns_of(target.programs, line_pattern));
  }
  rest += effect;
  return draft.text(verb, rest, rest + fmt::format("{}", fmt::join(draft.programs, "/")));
}

}  // namespace orphan::cli

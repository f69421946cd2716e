#include "orphan/config/load.h"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>

#include "keys.h"
#include "orphan/config/user_rules.h"
#include "orphan/sys/files.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "reader.h"
#include "slips.h"

extern "C" const char orphan_builtin_rules[];  // In builtin_rules.cpp.

namespace orphan {
namespace {

constexpr size_t kMaxConfigWarnings = 50;
constexpr size_t kSlipsInAnError = 3;

std::string flag_for(std::string_view key) {
  std::string flag = "--" + std::string(key);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

Written split_list(std::string_view text) {
  Written list{Written::Form::kList, "", {}};
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    if (!trim(item).empty()) list.items.emplace_back(trim(item));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
  }
  return list;
}

Result<> apply_overrides(Draft& draft, const std::vector<Override>& overrides) {
  Config& config = draft.config;
  for (const auto& [name, text] : overrides) {
    const Key<Config>* key = find_key(config_keys(), name);
    if (key == nullptr) return Error{"unknown flag " + printable(flag_for(name))};
    const Written value =
        key->takes_list() ? split_list(text) : Written{Written::Form::kText, text, {}};
    if (auto done = key->set(config, value); !done) {
      return Error{flag_for(name) + ": " + done.error().message};
    }
    config.given[name] = "";
    if (name == "disable_rules") draft.disable_origins.clear();
    if (name == "exclude_namespaces") draft.exclude_origins.clear();
  }
  // --dry-run promises that nothing is signalled, so no rule may opt out of it.
  if (config.defaults.dry_run && config.given.at("dry_run").empty()) {
    for (Rule& rule : config.rules) {
      if (rule.dry_run == false) rule.dry_run.reset();
    }
  }
  return {};
}

Result<Draft> read_builtin_rules() {
  Draft draft;
  const Result<> done = read_document(draft, orphan_builtin_rules, "built-in rules");
  if (!done) return done.error();
  return draft;
}

Result<> add_builtin_rules(Draft& draft) {
  static const Result<Draft> parsed = read_builtin_rules();
  if (!parsed) return parsed.error();
  const Draft& builtin = *parsed;
  Config& config = draft.config;
  for (const std::string& name : config.disable_rules) {
    if (builtin.rule_origins.contains(name)) continue;
    std::vector<std::string_view> names;
    for (const Rule& rule : builtin.config.rules) names.emplace_back(rule.name);
    const auto origin = draft.disable_origins.find(name);
    return Error{
        fmt::format("{}: no built-in rule is named {}; {}",
                    origin == draft.disable_origins.end() ? "--disable-rules"
                                                          : origin->second + ": disable_rules",
                    in_quotes(name),
                    draft.rule_origins.contains(name) ? "to turn off a rule of your own, remove it"
                                                      : suggest(name, names))};
  }
  for (const Rule& rule : builtin.config.rules) {
    if (std::count(config.disable_rules.begin(), config.disable_rules.end(), rule.name) > 0) {
      continue;
    }
    if (const auto own = draft.rule_origins.find(rule.name); own != draft.rule_origins.end()) {
      return Error{fmt::format(
          "{}: a built-in rule is also named {}; rename yours, or replace it by adding the name "
          "to disable_rules",
          own->second, in_quotes(rule.name))};
    }
    config.rules.emplace_back(rule).builtin = true;
  }
  return {};
}

// They go into the log at each reload, and into every reply to `status`.
void limit(std::vector<ConfigWarning>& warnings) {
  if (warnings.size() <= kMaxConfigWarnings) return;
  const size_t rest = warnings.size() - kMaxConfigWarnings + 1;
  warnings.resize(kMaxConfigWarnings);
  warnings.back().problem = fmt::format("{} more warnings begin here", rest);
  warnings.back().cure = "correct those above to see them";
}

Error refusal(const std::vector<ConfigWarning>& slips) {
  std::string text = slips.front().text();
  for (size_t i = 1; i < std::min(slips.size(), kSlipsInAnError); ++i) {
    text += ". Also, " + slips[i].text();
  }
  if (slips.size() <= kSlipsInAnError) return {text};
  return {fmt::format("{}. And {} more", text, slips.size() - kSlipsInAnError)};
}

Result<Config> finish(Draft& draft, const std::vector<Override>& overrides) {
  if (auto done = apply_overrides(draft, overrides); !done) return done.error();
  if (auto done = add_builtin_rules(draft); !done) return done.error();
  find_slips(draft);
  if (!draft.slips.empty()) return refusal(draft.slips);
  limit(draft.config.warnings);
  return std::move(draft.config);
}

bool is_blank(std::string_view text) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  return trim(text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0)).empty();
}

Result<> read_config_file(Draft& draft, const std::string& path) {
  struct stat status {};
  // A pipe would be empty at the next reload, and its keep rules gone.
  if (::stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode)) {
    return Error{printable(path) + ": a pipe cannot be read again at a reload; use a file"};
  }
  const auto text = read_file(path, kMaxConfigBytes + 1);
  if (!text) return Error{printable(text.error().message), text.error().code};
  draft.config.files.push_back(path);
  // A link to /dev/null is the usual way to turn a file off.
  if (S_ISREG(status.st_mode) && is_blank(*text)) {
    draft.config.empty_files.push_back(path);
    draft.config.warnings.push_back({printable(path), "the file is empty",
                                     "restore it, or put a comment in it if this is meant"});
  }
  return read_document(draft, *text, path);
}

}  // namespace

Result<Config> load_config(const ConfigSource& source) {
  Draft draft;
  const bool missing = !source.path_given && absent(source.path);
  if (!missing) {
    if (auto done = read_config_file(draft, source.path); !done) return done.error();
  }
  const auto drop_ins = find_drop_ins(source.path, draft.slips);
  if (!drop_ins) return drop_ins.error();
  for (const std::string& path : *drop_ins) {
    if (auto done = read_config_file(draft, path); !done) return done.error();
  }
  if (missing) draft.config.empty_files.push_back(source.path);
  if (missing && !draft.config.given.contains("dry_run") &&
      std::ranges::count(source.overrides, "dry_run", &Override::key) == 0) {
    draft.config.warnings.push_back(
        {printable(source.path), "there is no such file, and by default leaks are reaped",
         "create it with dry_run = true to only report them, or dry_run = false if this is meant"});
  }
  return finish(draft, source.overrides);
}

Result<Config> parse_config(std::string_view text, const std::string& name,
                            const std::vector<Override>& overrides) {
  Draft draft;
  if (auto done = read_document(draft, text, name); !done) return done.error();
  return finish(draft, overrides);
}

Result<Config> parse_user_config(std::string_view text, const std::string& name, uid_t uid,
                                 const std::vector<Override>& overrides) {
  if (text.size() > kMaxUserRulesBytes) {
    return Error{printable(name) + ": the file is larger than the limit of 16 KiB for your rules"};
  }
  Draft draft;
  draft.looks_up_names = false;
  if (auto done = read_document(draft, text, name); !done) return done.error();
  if (auto done = check_user_limits(draft, uid); !done) return done.error();
  return finish(draft, overrides);
}

ConfiguredMode configured_mode(const Config& config) {
  ConfiguredMode mode{config.defaults.dry_run, {}};
  for (const Rule& rule : config.rules) {
    if (rule.action == Action::kReap && rule.dry_run == !mode.dry_run) {
      mode.except_rules.push_back(rule.name);
    }
  }
  return mode;
}

std::vector<Setting> settings() {
  const Config defaults;
  std::vector<Setting> all;
  for (const Key<Config>& key : config_keys()) {
    const Shown value = key.show(defaults);
    std::string shown;
    if (const auto* text = std::get_if<std::string>(&value)) shown = *text;
    if (const auto* number = std::get_if<int64_t>(&value)) {
      shown = key.type == "SIZE" ? format_bytes(*number) : std::to_string(*number);
    }
    if (const auto* on = std::get_if<bool>(&value)) shown = *on ? "on" : "off";
    all.push_back({std::string(key.name), flag_for(key.name), std::string(key.type),
                   std::string(key.help) + (shown.empty() ? "" : " [" + shown + "]")});
  }
  return all;
}

}  // namespace orphan

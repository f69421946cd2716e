#include "orphan/config/user_rules.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "orphan/config/load.h"
#include "orphan/sys/files.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "orphan/sys/user_paths.h"
#include "reader.h"
#include "slips.h"

namespace orphan {
namespace {

constexpr size_t kMaxUserRules = 64;
constexpr size_t kMaxUserPatterns = 512;

// In passes over the text. Between stars, plain text is found in one pass, but a stretch with a
// wildcard in it is tried at every position.
size_t cost_of(const std::string& pattern) {
  const size_t star = pattern.find('*');
  return pattern.find_first_of("?[\\", star) == std::string::npos ? 1 : pattern.size() - star;
}

size_t cost_of(const Rule& rule) {
  size_t cost = 0;
  for (const auto& [key, patterns] : kPatternKeys) {
    for (const std::string& pattern : rule.*patterns) cost += cost_of(pattern);
  }
  return cost;
}

}  // namespace

// Twice the limits of a file, so that all of its rules can be replaced during a dry run.
bool within_user_limits(const Config& own) {
  size_t rules = 0;
  size_t cost = 0;
  for (const Rule& rule : own.rules) {
    if (rule.builtin) continue;
    ++rules;
    cost += cost_of(rule);
  }
  return rules <= 2 * kMaxUserRules && cost <= 2 * kMaxUserPatterns;
}

Result<> check_user_limits(const Draft& draft, uid_t uid) {
  size_t cost = 0;
  for (size_t i = 0; i < draft.config.rules.size(); ++i) {
    const Rule& rule = draft.config.rules[i];
    const auto refuse = [&](std::string_view why) {
      return Error{fmt::format("{}: rule {}: {}", draft.rule_origins.at(rule.name),
                               in_quotes(rule.name), why)};
    };
    cost += cost_of(rule);
    if (i == kMaxUserRules) return refuse(fmt::format("you may have {} rules", kMaxUserRules));
    if (cost > kMaxUserPatterns) {
      return refuse(fmt::format(
          "you may have {} patterns, and one with ?, [ or \\ after a * counts for each character",
          kMaxUserPatterns));
    }
    if (rule.max_age) return refuse("only the operator may use max_age");
    if (!rule.user.empty() && rule.user != std::vector{uid}) {
      return refuse("your own rules apply only to you, so leave `user` out");
    }
  }
  return {};
}

Result<std::string> read_own_rules() {
  const std::string path = user_config_file();
  if (path.empty()) return std::string();
  // Under sudo or su, HOME may still be somebody else's.
  const std::string folder = path.substr(0, path.rfind('/'));
  struct stat status {};
  if (::stat(folder.c_str(), &status) != 0) {
    return absent(folder) || errno == EACCES ? Result<std::string>("")
                                             : errno_error("cannot open " + printable(folder));
  }
  if (status.st_uid != ::geteuid() && status.st_uid != 0) return std::string();

  std::vector<ConfigWarning> slips;
  const auto drop_ins = find_drop_ins(path, slips);
  if (!drop_ins) return drop_ins.error();
  if (!drop_ins->empty() || !slips.empty()) {
    return Error{fmt::format("{}: it is not read; put its contents in {}",
                             slips.empty() ? printable(drop_ins->front()) : slips.front().where,
                             printable(path))};
  }
  if (absent(path)) return std::string();
  return read_file(path, kMaxUserRulesBytes + 1);
}

UserRules to_user_rules(const Config& own) {
  UserRules result;
  Rule& top = result.top_level;
  if (own.defaults.dry_run) top.dry_run = true;
  if (own.given.contains("policy")) top.policy = own.defaults.policy;
  if (own.given.contains("signal")) top.signal = own.defaults.signal;
  for (const WaitKey& key : kWaitKeys) {
    if (own.given.contains(key.name)) top.*key.in_rule = own.defaults.*key.value;
  }
  for (const Rule& rule : own.rules) {
    if (!rule.builtin) result.rules.push_back(rule);
  }
  return result;
}

Result<Config> load_own_config(const std::vector<Override>& overrides) {
  const std::string path = user_config_file();
  const Result<std::string> text = read_own_rules();
  if (!text) return text.error();
  Result<Config> own = parse_user_config(*text, path, ::geteuid(), overrides);
  if (own) (trim(*text).empty() ? own->empty_files : own->files).push_back(path);
  return own;
}

Result<> add_own_rules(Config& config) {
  const Result<Config> own = load_own_config({});
  if (!own) return own.error();
  if (own->files.empty()) return {};
  config.user_rules[::geteuid()] = to_user_rules(*own);
  return {};
}

}  // namespace orphan

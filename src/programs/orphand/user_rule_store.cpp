#include "user_rule_store.h"

#include <fmt/format.h>

#include <charconv>
#include <filesystem>

#include "orphan/config/load.h"
#include "orphan/sys/files.h"
#include "orphan/sys/log.h"

namespace orphan {
namespace {

constexpr size_t kMostUsersWithRules = 4096;
// Each change has every open session judged again, and is written to the disk.
constexpr size_t kMostChangesInAMinute = 10;
constexpr Duration kMinute = std::chrono::minutes(1);
// The same in messages and for the memory of dry runs, wherever the user's home is.
constexpr const char* kUsersFile = "~/.config/orphand/orphand.toml";

}  // namespace

UserRuleStore::UserRuleStore(const std::string& state_dir, Restraints& restraints)
    : folder_(state_dir + "/users"), restraints_(restraints) {
  std::error_code no_folder;
  for (const auto& entry : std::filesystem::directory_iterator(folder_, no_folder)) {
    const std::string name = entry.path().filename();
    uid_t uid = 0;
    std::from_chars(name.data(), name.data() + name.size(), uid);
    if (entry.path() != path(uid, "toml")) continue;
    const Result<std::string> text = read_file(entry.path(), kMaxUserRulesBytes + 1);
    const Result<Config> own = text ? parse(uid, *text) : text.error();
    if (own) {
      put_in_force(uid, *text, *own);
    } else {
      log::warning("cannot load the rules of uid {}, whose leaks are now only reported: {}", uid,
                   own.error().message);
      rules_[uid].top_level.dry_run = true;
    }
  }
}

Result<bool> UserRuleStore::replace(uid_t uid, const std::string& text) {
  const auto known = texts_.find(uid);
  if (known != texts_.end() ? known->second == text : text.empty() && !rules_.contains(uid)) {
    return false;
  }
  if (auto counted = count_change(uid); !counted) return counted.error();
  const Result<Config> own = parse(uid, text);
  if (!own) return own.error();
  if (auto made = make_directory(folder_, 0700); !made) return made.error();
  if (auto saved = replace_file(path(uid, "toml"), text); !saved) return saved.error();
  put_in_force(uid, text, *own);
  return true;
}

std::vector<ConfigWarning> UserRuleStore::warnings(uid_t uid) const {
  const auto found = warnings_.find(uid);
  return found == warnings_.end() ? std::vector<ConfigWarning>() : found->second;
}

Result<Config> UserRuleStore::parse(uid_t uid, const std::string& text) {
  Result<Config> own = parse_user_config(text, kUsersFile, uid, {});
  if (!own) return own;
  own->files = {kUsersFile};
  const DryRuns& dry_runs =
      restraints_.user_dry_runs.try_emplace(uid, path(uid, "dry-runs")).first->second;
  own = dry_runs.continued(std::move(*own));
  // Dry rules that were removed stay in force, so they count too.
  if (own && !within_user_limits(*own)) {
    return Error{
        "too many of your rules were removed during a dry run; write dry_run = false at "
        "the top of the file to end it"};
  }
  return own;
}

void UserRuleStore::put_in_force(uid_t uid, const std::string& text, const Config& own) {
  texts_[uid] = text;
  warnings_[uid] = own.warnings;
  rules_[uid] = to_user_rules(own);
  if (auto saved = restraints_.user_dry_runs.at(uid).begin(own, BootClock::now()); !saved) {
    log::warning("{}", saved.error().message);
  }
}

Result<> UserRuleStore::count_change(uid_t uid) {
  if (!rules_.contains(uid) && rules_.size() >= kMostUsersWithRules) {
    return Error{fmt::format("orphand keeps rules for at most {} users", kMostUsersWithRules)};
  }
  const BootTime now = BootClock::now();
  std::erase_if(changes_, [&](auto& entry) { return entry.second.back() + kMinute < now; });
  std::deque<BootTime>& times = changes_[uid];
  std::erase_if(times, [&](BootTime time) { return time + kMinute < now; });
  if (times.size() >= kMostChangesInAMinute) {
    return Error{fmt::format("you may hand in your rules {} times a minute; try again later",
                             kMostChangesInAMinute)};
  }
  times.push_back(now);
  return {};
}

std::string UserRuleStore::path(uid_t uid, const char* suffix) const {
  return fmt::format("{}/{}.{}", folder_, uid, suffix);
}

}  // namespace orphan

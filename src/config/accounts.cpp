// The values of `user` and `group`, which are looked up in the user database as they are read.
#include <grp.h>
#include <pwd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "orphan/sys/spelling.h"
#include "values.h"

namespace orphan {
namespace {

// Holds the strings of the entry that was last looked up.
class Lookup {
 public:
  // Calls getpwnam_r() or one of its kind. Empty if there is no such entry.
  template <typename Entry, typename Call>
  Result<std::optional<Entry>> find(const std::string& what, const Call& call) {
    constexpr size_t kMostBytes = size_t{16} << 20;
    Entry entry{};
    Entry* found = nullptr;
    int code = 0;
    while ((code = call(&entry, buffer_.data(), buffer_.size(), &found)) == ERANGE &&
           buffer_.size() < kMostBytes) {
      buffer_.resize(buffer_.size() * 2);
    }
    if (found != nullptr) return std::optional(entry);
    if (code != 0 && code != ENOENT) return errno_error("cannot look up " + what, code);
    return std::optional<Entry>();
  }

  Result<std::optional<passwd>> user(const std::string& name) {
    if (name.find('\0') != std::string::npos) return std::optional<passwd>();
    return find<passwd>(in_quotes(name),
                        [&](auto... rest) { return ::getpwnam_r(name.c_str(), rest...); });
  }

  Result<std::optional<group>> group_named(const std::string& name) {
    if (name.find('\0') != std::string::npos) return std::optional<group>();
    return find<group>(in_quotes(name),
                       [&](auto... rest) { return ::getgrnam_r(name.c_str(), rest...); });
  }

  Result<std::optional<group>> group_numbered(gid_t gid) {
    return find<group>("the gid " + std::to_string(gid),
                       [&](auto... rest) { return ::getgrgid_r(gid, rest...); });
  }

 private:
  std::vector<char> buffer_ = std::vector<char>(size_t{64} << 10);
};

// An empty list would look like a key that was never given, and match everybody.
Result<std::vector<std::string>> read_names(const Written& value) {
  std::vector<std::string> names =
      value.form == Written::Form::kList ? value.items : std::vector{value.text};
  if (names.empty()) return Error{"the list is empty; give a name or a number"};
  for (std::string& name : names) name = std::string(trim(name));
  return names;
}

Error unknown(const std::string& name, const std::string& kind, const std::string& id) {
  const bool several = name.find_first_of(",| ") != std::string::npos;
  return {in_quotes(name) + " is not a " + kind + " that this system knows; " +
          (several ? R"(for several, write a list, as in ["a", "b"])"
                   : "check the name or give the " + id)};
}

// Empty if it is a name.
Result<std::optional<id_t>> read_id(const std::string& name, const std::string& id) {
  const auto number = whole_number(name);
  if (!number) return std::optional<id_t>();
  if (*number < static_cast<id_t>(-1)) return std::optional(static_cast<id_t>(*number));
  return Error{in_quotes(name) + " is not a " + id + ": it is too large"};
}

// A group's entry lists only those for whom it is a supplementary group.
Result<> add_listed_members(const group& entry, std::set<uid_t>& members) {
  Lookup lookup;
  for (char* const* name = entry.gr_mem; *name != nullptr; ++name) {
    const auto user = lookup.user(*name);
    if (!user) return user.error();
    if (const std::optional<passwd>& found = *user) members.insert(found->pw_uid);
  }
  return {};
}

Result<> add_primary_members(const std::set<gid_t>& gids, std::set<uid_t>& members) {
  static std::mutex position;  // The C library has one for the whole process.
  const std::scoped_lock lock(position);
  Lookup lookup;
  ::setpwent();
  for (;;) {
    const auto next = lookup.find<passwd>("the users", ::getpwent_r);
    const std::optional<passwd> user = next ? *next : std::nullopt;
    if (!user) {
      ::endpwent();
      return next ? Result<>() : next.error();
    }
    if (gids.contains(user->pw_gid)) members.insert(user->pw_uid);
  }
}

}  // namespace

Result<std::vector<uid_t>> read_users(const Written& value) {
  const auto names = read_names(value);
  if (!names) return names.error();
  Lookup lookup;
  std::vector<uid_t> uids;
  for (const std::string& name : *names) {
    const auto number = read_id(name, "uid");
    if (!number) return number.error();
    if (const std::optional<id_t>& uid = *number) {
      uids.push_back(*uid);
      continue;
    }
    const auto user = lookup.user(name);
    if (!user) return user.error();
    const std::optional<passwd>& found = *user;
    if (!found) return unknown(name, "user", "uid");
    uids.push_back(found->pw_uid);
  }
  return uids;
}

Result<Groups> read_groups(const Written& value) {
  const auto names = read_names(value);
  if (!names) return names.error();
  Lookup lookup;
  std::set<gid_t> gids;
  std::set<uid_t> members;
  for (const std::string& name : *names) {
    const auto number = read_id(name, "gid");
    if (!number) return number.error();
    const std::optional<id_t>& gid = *number;
    const auto entry = gid ? lookup.group_numbered(*gid) : lookup.group_named(name);
    if (!entry) return entry.error();
    if (const std::optional<group>& found = *entry) {
      gids.insert(found->gr_gid);
      if (auto added = add_listed_members(*found, members); !added) return added.error();
    } else if (gid) {
      gids.insert(*gid);
    } else {
      return unknown(name, "group", "gid");
    }
  }
  if (auto added = add_primary_members(gids, members); !added) return added.error();
  return Groups{*names, {members.begin(), members.end()}};
}

}  // namespace orphan

#include "orphan/sys/user_paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "orphan/sys/files.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

// The specification has a relative path ignored.
std::string path_in_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value[0] == '/' ? value : "";
}

std::string base_directory(const char* variable, const char* below_home) {
  if (std::string given = path_in_environment(variable); !given.empty()) return given;
  const std::string home = path_in_environment("HOME");
  return home.empty() ? "" : home + below_home;
}

bool is_own_directory(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) &&
         status.st_uid == ::geteuid() && (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

// Whether it, or the nearest directory above it that exists, can be written to.
bool can_create(std::string path) {
  while (::access(path.c_str(), F_OK) != 0 && path.rfind('/') > 0) path.resize(path.rfind('/'));
  return ::access(path.c_str(), W_OK | X_OK) == 0;
}

}  // namespace

std::string user_config_file() {
  const std::string base = base_directory("XDG_CONFIG_HOME", "/.config");
  return base.empty() ? "" : base + "/orphand/orphand.toml";
}

std::string user_state_dir() {
  const std::string base = base_directory("XDG_STATE_HOME", "/.local/state");
  if (base.empty() || !can_create(base + "/orphand")) return user_runtime_dir() + "/state";
  return base + "/orphand";
}

// A shell from cron or su has no XDG_RUNTIME_DIR, or another user's, and must find the same place.
std::string user_runtime_dir() {
  const std::string uid = std::to_string(::geteuid());
  for (const std::string& base : {path_in_environment("XDG_RUNTIME_DIR"), "/run/user/" + uid}) {
    if (!base.empty() && is_own_directory(base + "/.")) return base + "/orphand";
  }
  std::string shared = "/tmp/orphand-" + uid;
  struct stat status {};
  if (is_own_directory(shared) || (::lstat(shared.c_str(), &status) != 0 && can_create(shared))) {
    return shared;
  }
  return base_directory("XDG_STATE_HOME", "/.local/state") + "/orphand/run";
}

Result<> make_private_directory(const std::string& path) {
  if (auto made = make_directory(path, 0700); !made) return made;
  if (is_own_directory(path)) return {};
  return Error{"cannot use " + printable(path) +
                   ": it is a link, or another user can write to it (remove it, or set "
                   "XDG_RUNTIME_DIR)",
               EPERM};
}

}  // namespace orphan

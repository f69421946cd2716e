// Finds the files of a configuration, and those that look as if they were meant to be among them.
#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "orphan/rules/glob.h"
#include "orphan/sys/fd.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "reader.h"

namespace orphan {
namespace {

using Listing = Owned<DIR, closedir>;
using FileNames = std::vector<std::string>;

// This covers editors' lock and swap files, and the "..data" of a ConfigMap's mount.
bool is_hidden(std::string_view name) {
  return name.find_first_of(".#~") == 0;
}

// What editors, package managers and people call a file that is not to be read.
bool is_set_aside(std::string_view name) {
  static const FileNames kPatterns = {
      "*~",        "*.bak*",        "*.backup*", "*.old",     "*.orig",
      "*.rej",     "*.save",        "*.sw[a-p]", "*.tmp",     "*.off",
      "*disabled", "*.example",     "*.sample",  "*.dist",    "*.dpkg-*",
      "*.ucf-*",   "*.rpmnew",      "*.rpmsave", "*.rpmorig", "*.pacnew",
      "*.pacsave", "*.toml.[0-9]*", "readme*",   "*.md",      "lost+found"};
  return is_hidden(name) || any_glob_matches(kPatterns, lower_case(name));
}

FileNames sorted_names(DIR* listing) {
  FileNames names;
  while (const dirent* entry = ::readdir(listing)) names.emplace_back(entry->d_name);
  std::ranges::sort(names);
  return names;
}

ConfigWarning skipped(const std::string& directory, const std::string& name) {
  const std::string path = directory + "/" + name;
  struct stat status {};
  if (::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode)) {
    return {printable(path), "folders in conf.d are not read", "move its files up into conf.d"};
  }
  return {printable(path), "it is not read, because its name does not end in .toml",
          fmt::format("rename it to {}, or add .disabled to its name if this is meant",
                      in_quotes(name.substr(0, name.find('.')) + ".toml"))};
}

// Only in a folder of orphand's own: beside /tmp/try.toml, other files are no surprise.
void find_unread_neighbours(const std::string& main_path, std::vector<ConfigWarning>& slips) {
  if (!main_path.ends_with("/orphand/orphand.toml")) return;
  static const FileNames kPatterns = {"*.toml", "*.toml.txt", "*.conf", "*.cfg",
                                      "*.ini",  "*.yaml",     "*.yml",  "*.d"};
  const std::string directory = main_path.substr(0, main_path.rfind('/') + 1);
  const Listing listing(::opendir(directory.c_str()));
  if (!listing) return;
  for (const std::string& name : sorted_names(listing.get())) {
    if (name == "orphand.toml" || name == "conf.d" || is_set_aside(name)) continue;
    if (!any_glob_matches(kPatterns, lower_case(name))) continue;
    slips.push_back({printable(directory + name), "it is not read",
                     "put its contents in orphand.toml, or in a .toml file in conf.d"});
  }
}

}  // namespace

bool absent(const std::string& path) {
  struct stat status {};
  return ::lstat(path.c_str(), &status) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

Result<FileNames> find_drop_ins(const std::string& main_path, std::vector<ConfigWarning>& slips) {
  find_unread_neighbours(main_path, slips);
  const std::string directory = main_path.substr(0, main_path.rfind('/') + 1) + "conf.d";
  FileNames paths;
  if (absent(directory)) return paths;
  const Listing listing(::opendir(directory.c_str()));
  struct stat own {};
  if (!listing || ::fstat(::dirfd(listing.get()), &own) != 0) {
    const int code = errno;
    return errno_error("cannot read the directory " + printable(directory), code);
  }
  // With --config /tmp/try.toml, anyone could have made /tmp/conf.d.
  struct stat main_file {};
  if (own.st_uid != 0 && own.st_uid != ::geteuid() &&
      (::stat(main_path.c_str(), &main_file) != 0 || main_file.st_uid != own.st_uid)) {
    return Error{fmt::format("{} belongs to uid {}; give it to root or to the owner of {}",
                             printable(directory), own.st_uid, printable(main_path))};
  }
  for (const std::string& name : sorted_names(listing.get())) {
    if (name.ends_with(".toml") && !is_hidden(name)) {
      paths.push_back(fmt::format("{}/{}", directory, name));
    } else if (!is_set_aside(name)) {
      slips.push_back(skipped(directory, name));
    }
  }
  return paths;
}

}  // namespace orphan

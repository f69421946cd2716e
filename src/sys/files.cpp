#include "orphan/sys/files.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdio>

#include "orphan/sys/fd.h"

namespace orphan {
namespace {

Error failed(std::string_view action, const std::string& path) {
  const int code = errno;
  return errno_error(std::string(action) + " " + path, code);
}

}  // namespace

Result<std::string> read_file(const std::string& path, size_t limit) {
  // O_NONBLOCK, so that a FIFO in a file's place cannot hang the caller.
  const UniqueFd fd(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK));
  if (!fd) return failed("cannot open", path);
  std::string text;
  std::array<char, 16384> buffer;
  while (text.size() < limit) {
    const size_t wanted = std::min(buffer.size(), limit - text.size());
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fd.get(), buffer.data(), wanted));
    if (got < 0) return failed("cannot read", path);
    if (got == 0) break;
    text.append(buffer.data(), got);
  }
  return text;
}

Result<std::string> read_open_file(const std::string& link, size_t size) {
  const UniqueFd handle(::open(link.c_str(), O_PATH | O_CLOEXEC));
  struct stat found {};
  if (!handle || ::fstat(handle.get(), &found) != 0) return failed("cannot open", link);
  if (!S_ISREG(found.st_mode) || size == 0 || static_cast<size_t>(found.st_size) != size) {
    return Error{link + " is another file by now"};
  }
  return read_file("/proc/self/fd/" + std::to_string(handle.get()), size);
}

std::string read_link(const std::string& path) {
  std::array<char, PATH_MAX> target;
  const ssize_t length = ::readlink(path.c_str(), target.data(), target.size());
  return {target.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))};
}

Result<> write_all(int fd, std::string_view data) {
  while (!data.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(::write(fd, data.data(), data.size()));
    if (written < 0) return errno_error("cannot write");
    data.remove_prefix(written);
  }
  return {};
}

Result<> replace_file(const std::string& path, std::string_view data, mode_t mode) {
  const std::string draft = path + ".new";
  const UniqueFd fd(
      ::open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC | O_NOFOLLOW, mode));
  if (!fd) return failed("cannot create", draft);
  ::fchmod(fd.get(), mode);  // Whatever the umask.
  if (!write_all(fd.get(), data) || ::fsync(fd.get()) != 0 ||
      std::rename(draft.c_str(), path.c_str()) != 0) {
    Error error = failed("cannot write", path);
    ::unlink(draft.c_str());
    return error;
  }
  return {};
}

Result<> make_directory(const std::string& path, mode_t mode) {
  const std::string last = path.substr(0, path.find_last_not_of('/') + 1);
  for (size_t end = last.find('/', 1); end != std::string::npos; end = last.find('/', end + 1)) {
    ::mkdir(last.substr(0, end).c_str(), 0755);  // A failure shows in the last step.
  }
  if (::mkdir(path.c_str(), mode) == 0) {
    ::chmod(path.c_str(), mode);  // Whatever the umask.
    return {};
  }
  Error error = failed("cannot create the directory", path);
  struct stat found {};
  if (::stat(path.c_str(), &found) == 0 && S_ISDIR(found.st_mode)) return {};
  return error;
}

}  // namespace orphan

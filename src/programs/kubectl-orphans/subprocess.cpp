#include "subprocess.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "orphan/model/ending.h"
#include "orphan/sys/fd.h"

namespace orphan::plugin {
namespace {

constexpr size_t kMaxOutputBytes = size_t{256} << 20;

struct Stream {
  UniqueFd reader;
  std::string text;
};
using Streams = std::array<Stream, 2>;  // Standard output and standard error.

Result<pid_t> spawn(const Command& command, Errors errors, Streams& streams) {
  std::array<UniqueFd, 2> writers;
  for (size_t i = 0; i < (errors == Errors::kCollect ? 2 : 1); ++i) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_CLOEXEC) != 0) return errno_error("cannot make a pipe");
    streams[i].reader.reset(ends[0]);
    writers[i].reset(ends[1]);
  }
  std::vector<char*> argv;
  for (const std::string& word : command) argv.push_back(const_cast<char*>(word.c_str()));
  argv.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, writers[0].get(), STDOUT_FILENO);
  if (writers[1]) posix_spawn_file_actions_adddup2(&actions, writers[1].get(), STDERR_FILENO);
  pid_t pid = 0;
  const int failure = ::posix_spawnp(&pid, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) return errno_error("cannot run " + command[0], failure);
  return pid;
}

// Reads what comes within `wait`, and says whether anything did.
bool read_some(Streams& streams, std::chrono::milliseconds wait) {
  std::array<pollfd, 2> fds = {
      {{streams[0].reader.get(), POLLIN, 0}, {streams[1].reader.get(), POLLIN, 0}}};
  if (::poll(fds.data(), fds.size(), static_cast<int>(wait.count())) <= 0) return false;
  for (size_t i = 0; i < fds.size(); ++i) {
    if (fds[i].revents == 0) continue;
    std::array<char, 65536> buffer;
    const ssize_t got = TEMP_FAILURE_RETRY(::read(fds[i].fd, buffer.data(), buffer.size()));
    if (got > 0) {
      streams[i].text.append(buffer.data(), got);
    } else {
      streams[i].reader.reset();
    }
  }
  return true;
}

// kubectl follows a remote program's own message with one that only gives its status.
std::string last_line(std::string text) {
  for (;;) {
    text.erase(text.find_last_not_of('\n') + 1);
    const size_t start = text.rfind('\n') + 1;
    std::string line = text.substr(start);
    if (start == 0 || !line.starts_with("command terminated with exit code")) return line;
    text.erase(start);
  }
}

}  // namespace

Result<std::string> run_program(const Command& command, Duration timeout, Errors errors) {
  using std::chrono::milliseconds;
  Streams streams;
  const auto pid = spawn(command, errors, streams);
  if (!pid) return pid.error();

  // The end of the output is no sign: a credential helper can keep the pipes open after it.
  const BootTime deadline = BootClock::now() + timeout;
  const auto too_much = [&] {
    return streams[0].text.size() + streams[1].text.size() > kMaxOutputBytes;
  };
  int status = 0;
  while (::waitpid(*pid, &status, WNOHANG) == 0) {
    if (BootClock::now() >= deadline || too_much()) {
      ::kill(*pid, SIGKILL);  // Not waited for yet, so the pid is still our child's.
      TEMP_FAILURE_RETRY(::waitpid(*pid, &status, 0));
      return Error{too_much() ? "more than " + format_bytes(kMaxOutputBytes) + " of output"
                              : "no answer in " + format_duration(timeout)};
    }
    read_some(streams, milliseconds(streams[0].reader ? 50 : 2));
  }
  while (!too_much() && read_some(streams, milliseconds(0))) continue;

  const Ending ending = Ending::from_wait_status(status);
  if (!ending.failed()) return std::move(streams[0].text);
  const std::string complaint = last_line(streams[1].text);
  return Error{complaint.empty() ? command[0] + " failed (" + ending.describe() + ")" : complaint};
}

}  // namespace orphan::plugin

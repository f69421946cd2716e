#include "exchange.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <thread>

#include "no_daemon.h"
#include "orphan/protocol/client.h"
#include "orphan/sys/files.h"
#include "orphan/sys/user_paths.h"

namespace orphan::ctl {

namespace {

Result<std::string> fetch_from_daemon(const Options& options, const Request& request) {
  // These need the kernel's table.
  constexpr std::array kForSystemDaemon = {Verb::kKeep,      Verb::kUnkeep,     Verb::kReap,
                                           Verb::kAbandoned, Verb::kReapListed, Verb::kRun};
  if (options.user_daemon && std::ranges::count(kForSystemDaemon, request.verb) > 0) {
    return Error{"that needs the system's orphand, which is not running", ENOENT};
  }
  constexpr size_t kLongestRefusal = size_t{64} << 10;  // A longer reply need not be parsed.
  auto reply = ask_daemon(options.socket, request, options.timeout);
  if (!reply || reply->size() > kLongestRefusal) return reply;
  if (const auto fields = open_reply(*reply); !fields) return fields.error();
  return reply;
}

bool has_listener(const std::string& path) {
  const auto address = socket_address(path);
  const UniqueFd socket(::socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!address) return false;
  const int result =
      ::connect(socket.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address);
  return result == 0 || !means_no_daemon({"", errno});
}

}  // namespace

void find_user_daemon(Options& options) {
  if (options.socket_given) return;
  const std::string own = user_runtime_dir() + "/orphand.sock";
  options.user_daemon = options.socket == own ||
                        (options.socket == kDefaultSocket && ::access(own.c_str(), F_OK) == 0 &&
                         !has_listener(kDefaultSocket) && has_listener(own));
  if (options.user_daemon) options.socket = own;
}

bool means_no_daemon(const Error& error) {
  return error.code == ENOENT || error.code == ECONNREFUSED;
}

bool may_use_proc(const Options& options, const Error& error) {
  return means_no_daemon(error) && !options.socket_given;
}

Result<std::string> fetch(const Options& options, const Request& request) {
  const Verb verb = request.verb;
  if (verb == Verb::kKeep || verb == Verb::kUnkeep) return keep_everywhere(options, request);
  Result<std::string> reply = fetch_from_daemon(options, request);
  // Under `list --watch`, a daemon that has gone is to be waited for.
  static bool has_answered = false;
  has_answered = (has_answered || reply) && options.watch;
  if (reply || has_answered || (verb != Verb::kList && verb != Verb::kWhy && verb != Verb::kTree)) {
    return reply;
  }
  const bool refused_by_own = options.user_daemon && reply.error().code == 0;
  return refused_by_own || may_use_proc(options, reply.error())
             ? answer_without_daemon(options, request)
             : reply;
}

Result<std::string> fetch_when_free(const Options& options, const Request& request) {
  const BootTime deadline = BootClock::now() + options.timeout;
  for (Duration wait = std::chrono::milliseconds(10 + ::getpid() % 10);;
       wait = std::min<Duration>(2 * wait, std::chrono::seconds(1))) {
    auto reply = fetch_from_daemon(options, request);
    if (reply || reply.error().code != EBUSY || BootClock::now() + wait > deadline) return reply;
    std::this_thread::sleep_for(wait);
  }
}

Request request_for(const Options& options, Verb verb) {
  Request request = options.request;
  request.verb = verb;
  request.filter = options.selection.filter;
  return request;
}

cli::View current_view() {
  return {cli::Terminal::of(STDOUT_FILENO)};
}

Result<int> print(std::string_view text) {
  const auto written = write_all(STDOUT_FILENO, text);
  if (!written) return errno_error("cannot write to standard output", written.error().code);
  return 0;
}

Result<int> print_as_asked(const Options& options, Result<std::string> text) {
  if (!text) return text.error();
  return print(options.json && ::isatty(STDOUT_FILENO) != 0 ? printable_json(std::move(*text))
                                                            : *text);
}

void complain(std::string_view message) {
  (void)write_all(STDERR_FILENO, "orphanctl: " + printable(message) + '\n');
}

}  // namespace orphan::ctl

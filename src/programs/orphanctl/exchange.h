// What all commands do: ask the daemon, and print.
#pragma once

#include <string>
#include <string_view>

#include "options.h"
#include "orphan/protocol/reply_text.h"
#include "orphan/view/wording.h"

namespace orphan::ctl {

// Chooses the socket of `orphand --user`, if that runs and the system's daemon does not.
void find_user_daemon(Options& options);

// The text of a reply that is no refusal. With no daemon, /proc answers what it can.
Result<std::string> fetch(const Options& options, const Request& request);
// Asks only the daemon, and asks again while that is busy: many jobs may start at once.
Result<std::string> fetch_when_free(const Options& options, const Request& request);

bool means_no_daemon(const Error& error);
// Whether /proc is to stand in for the daemon after this error. Not if --socket named a daemon.
bool may_use_proc(const Options& options, const Error& error);

// The command line's request, with this verb.
Request request_for(const Options& options, Verb verb);

// How standard output is to be drawn, now.
cli::View current_view();

// Writes to standard output in one piece. The int is the exit status, 0.
Result<int> print(std::string_view text);
// The same for text that is JSON under --json.
Result<int> print_as_asked(const Options& options, Result<std::string> text);

// One escaped line on standard error.
void complain(std::string_view message);

template <typename Reply>
Result<Reply> read_reply(const Result<std::string>& text) {
  return text ? parse_reply<Reply>(*text) : text.error();
}

// Asks, and prints the reply as it is under --json or else as `render(reply, view)` gives it.
template <typename Reply, typename Render>
Result<int> ask_and_print(const Options& options, Verb verb, const Render& render) {
  auto text = fetch(options, request_for(options, verb));
  if (options.json) return print_as_asked(options, std::move(text));
  const auto reply = read_reply<Reply>(text);
  return reply ? print_as_asked(options, render(*reply, current_view())) : reply.error();
}

}  // namespace orphan::ctl

#include "grammar.h"

#include "orphan/rules/glob.h"
#include "values.h"

namespace orphan::ctl {

Argument pid_argument(std::string help) {
  return {"",         0, "PID", std::move(help), [](O o, Text v) { return read_pid(v, o.request); },
          Offer::kPid};
}

Result<std::string> read_glob(const std::string& text) {
  if (auto valid = check_glob(text); !valid) return valid.error();
  return text;
}

Argument required(Argument argument) {
  argument.required = true;
  return argument;
}

Argument several(Argument argument) {
  argument.several = argument.repeats = true;
  return argument;
}

const std::vector<Argument>& common_arguments() {
  static const Arguments arguments = {
      {"--json", 0, "", "Print JSON", [](O o, Text) { return set(o.json, true); }},
      {"--socket", 0, "PATH", "The control socket (or set ORPHAND_SOCKET)",
       [](O o, Text v) {
         o.socket_given = true;
         return set(o.socket, v);
       },
       Offer::kFile},
      {"--timeout", 0, "DURATION", "How long to wait for orphand (default 25s)",
       [](O o, Text v) {
         o.timeout_given = true;
         return set(o.timeout, read_period(v));
       }},
  };
  return arguments;
}

const std::vector<Subcommand>& subcommands() {
  static const std::vector<Subcommand> all = [] {
    std::vector<Subcommand> commands;
    for (const auto group :
         {listing_commands, history_commands, report_commands, clean_commands, reap_commands,
          action_commands, run_commands, doctor_commands, completion_commands}) {
      for (Subcommand& command : group()) commands.push_back(std::move(command));
    }
    return commands;
  }();
  return all;
}

}  // namespace orphan::ctl

// `kubectl orphans`: orphanctl's list and top, across a cluster's nodes.
#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "orphan/rules/glob.h"
#include "orphan/sys/duration.h"
#include "orphan/sys/files.h"
#include "report.h"
#include "survey.h"

namespace orphan::plugin {
namespace {

constexpr int kFailure = 1;
constexpr int kBadUsage = 2;
constexpr const char* kFooter = R"(Examples:
  kubectl orphans list -n ci        Orphans in the pods of one namespace
  kubectl orphans top --since 1d    The programs that leaked most, over all nodes
  kubectl orphans list --node node-7 --json

Exit status: 0 if every node answered, 1 if one did not or on failure, 2 for bad usage.)";

struct Options {
  Survey survey;
  cli::Selection selection;
  Command question;
  bool json = false;
};

void complain(const std::string& message) {
  fmt::print(stderr, "kubectl orphans: {}\n", printable(message));
}

std::string check_duration(const std::string& text) {
  const auto duration = parse_duration(text);
  if (!duration) return duration.error().message;
  return *duration > Duration(0) ? "" : "it must be longer than 0";
}

std::string check_pattern(const std::string& text) {
  const auto valid = check_glob(text);
  return valid ? "" : valid.error().message;
}

CLI::App* add_command(CLI::App& app, const char* name, const char* help, Options& options) {
  using Text = const std::string&;
  Survey& survey = options.survey;
  CLI::App* command = app.add_subcommand(name, help);
  command->add_flag("--json", options.json, "Print JSON");
  auto* node = command->add_option("--node", survey.nodes, "Ask only these nodes");
  node->delimiter(',')->type_name("NAME");
  command->add_option("-l,--selector", survey.node_selector, "Ask only nodes with these labels")
      ->excludes(node);
  command->add_option("--agent-namespace", survey.agent_namespace, "Where orphand is installed")
      ->envname("ORPHAND_NAMESPACE")
      ->capture_default_str();
  command
      ->add_option_function<std::string>(
          "--timeout", [&survey](Text text) { survey.timeout = *parse_duration(text); },
          "How long a node has to answer [30s]")
      ->type_name("DURATION")
      ->check(check_duration);
  command->add_option("--parallel", survey.parallel, "How many nodes to ask at once")
      ->check(CLI::Range(1, 256))
      ->capture_default_str();
  for (const char* flag : {"--context", "--kubeconfig", "--as"}) {
    command->add_option_function<std::string>(
        flag, [&survey, flag](Text text) { survey.kubectl.push_back(flag + ('=' + text)); },
        "As for kubectl");
  }
  return command;
}

int run(const Options& options) {
  const auto replies = ask_nodes(options.survey, options.question);
  if (!replies) {
    complain(replies.error().message);
    return kFailure;
  }
  const Format format{options.json,
                      {.terminal = cli::Terminal::of(STDOUT_FILENO), .user_names = false}};
  const Report report = options.question.front() == "list"
                            ? report_list(replies->nodes, options.selection, format)
                            : report_top(replies->nodes, format);
  const auto written = write_all(STDOUT_FILENO, report.text);
  if (!written) complain(written.error().message);
  if (!replies->caveat.empty()) complain(replies->caveat);
  for (const auto& [node, error] : report.unanswered) {
    complain(fmt::format("node {} did not answer: {}", node, error));
  }
  return written && report.unanswered.empty() ? 0 : kFailure;
}

int parse_and_run(int argc, char** argv) {
  Options options;
  bool all = false;
  std::string since;
  CLI::App app("Shows what failed programs left behind, on every node.", "kubectl orphans");
  app.footer(kFooter);
  app.set_version_flag("-V,--version", "kubectl-orphans " ORPHAND_VERSION);
  app.require_subcommand(1);

  CLI::App* list =
      add_command(app, "list", "Orphans of failed programs, with state and reason", options);
  list->add_flag("-a,--all", all, "Add what successful programs left");
  auto* some = list->add_option("-n,--namespace", options.selection.filter.namespaces,
                                "Only pods in these namespaces");
  some->delimiter(',')->type_name("GLOB")->check(check_pattern);
  list->add_flag("-A,--all-namespaces")
      ->description("Pods in every namespace, which is the default")
      ->excludes(some);
  list->add_option("--pod", options.selection.filter.pods, "Only these pods")
      ->delimiter(',')
      ->type_name("GLOB")
      ->check(check_pattern);
  list->add_option("--holding", options.selection.holding,
                   "Only those that hold this device, directory or :PORT; implies --all")
      ->type_name("PATH");
  add_command(app, "top", "The programs that leak most", options)
      ->add_option("--since", since, "Count only this long ago or less")
      ->type_name("DURATION")
      ->check(check_duration);

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& done) {
    return app.exit(done);
  } catch (const CLI::ParseError& error) {
    complain(fmt::format("{} (try 'kubectl orphans --help')", error.what()));
    return kBadUsage;
  }
  options.question = {list->parsed() ? "list" : "top", "--json"};
  if (all || !options.selection.holding.empty()) options.question.emplace_back("--all");
  if (!since.empty()) options.question.push_back("--since=" + since);
  return run(options);
}

}  // namespace
}  // namespace orphan::plugin

int main(int argc, char** argv) {
  std::signal(SIGCHLD, SIG_DFL);  // If it was inherited as ignored, no status could be collected.
  try {
    return orphan::plugin::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "kubectl orphans: %s\n", error.what());
    return orphan::plugin::kFailure;
  }
}

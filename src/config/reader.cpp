#include "reader.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>

#include "keys.h"
#include "orphan/config/load.h"
#include "orphan/sys/spelling.h"
#include "orphan/sys/text.h"
#include "slips.h"

namespace orphan {
namespace {

// toml++ recurses once for each part of a dotted key, and sets no limit of its own.
constexpr size_t kMaxDotsInLine = 1000;

using Entry = std::pair<const toml::key*, const toml::node*>;

// A table is sorted by key, but the first fault in the file is the one to report.
std::vector<Entry> in_file_order(const toml::table& table) {
  std::vector<Entry> entries;
  for (const auto& [key, node] : table) entries.emplace_back(&key, &node);
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return a.first->source().begin < b.first->source().begin;
  });
  return entries;
}

Result<Written> to_written(const toml::node& node, bool lists_ids) {
  using Form = Written::Form;
  if (const auto* text = node.as_string()) return Written{Form::kText, text->get(), {}};
  if (const auto* n = node.as_integer()) return Written{Form::kBare, std::to_string(n->get()), {}};
  if (const auto* truth = node.as_boolean()) {
    return Written{Form::kBare, truth->get() ? "true" : "false", {}};
  }
  // Helm writes large whole numbers as 6.7108864e+07.
  if (const auto* real = node.as_floating_point()) {
    return Written{Form::kBare, fmt::format("{}", real->get()), {}};
  }
  const toml::array* array = node.as_array();
  if (array == nullptr) return Error{"it takes a plain value, not a table, date or time"};
  Written list{Form::kList, "", {}};
  for (const toml::node& item : *array) {
    if (const auto* text = item.as_string()) {
      list.items.push_back(text->get());
    } else if (const auto* number = item.as_integer(); number != nullptr && lists_ids) {
      list.items.push_back(std::to_string(number->get()));
    } else {
      return Error{lists_ids ? "a list can hold only names in quotes and whole numbers"
                             : "a list can hold only text in quotes"};
    }
  }
  return list;
}

bool needs_lookup(std::string_view key, const Written& value) {
  return key == "group" || (key == "user" && !whole_number(value.text));
}

template <typename Target>
std::vector<std::string_view> key_names(std::span<const Key<Target>> keys) {
  std::vector<std::string_view> names;
  for (const Key<Target>& key : keys) names.push_back(key.name);
  return names;
}

bool ignores_success(const Rule& rule) {
  return std::count(rule.ignore_marks.begin(), rule.ignore_marks.end(), Reason::kRootSucceeded) > 0;
}

// Empty if the keys make sense together.
std::string_view contradiction(const Rule& rule) {
  const bool names_orphan =
      !rule.process.empty() || !rule.program.empty() || !rule.subcommand.empty();
  const bool selects = names_orphan || rule.names_root() || rule.names_user() ||
                       rule.names_place() || rule.names_holding();
  if (!selects && rule.action == Action::kReap && rule.on == Trigger::kAnyExit) {
    return "it would reap after every exit on this machine; add root, process, user or cgroup";
  }
  if (!selects && rule.action == Action::kKeep && rule.on != Trigger::kSignal) {
    return "it would keep everything; add root, process, user or cgroup, or set dry_run instead";
  }
  if (rule.action == Action::kKeep && (rule.policy || rule.grace || rule.signal || rule.max_age ||
                                       rule.containers == ContainerAction::kRemove)) {
    return "what is kept is never reaped; remove policy, grace, signal, max_age and containers";
  }
  if (rule.action == Action::kKeep && !rule.ignore_marks.empty()) {
    return "what is kept is never reaped; remove ignore_marks";
  }
  if (ignores_success(rule) && rule.on != Trigger::kAnyExit) {
    return R"(it ignores root-succeeded, but `on` limits it to failures; remove one of them)";
  }
  // The likely story: it was added at the end of the file, and meant for the whole machine.
  if (rule.action == Action::kKeep && rule.dry_run) {
    return "dry_run does nothing in a keep rule; for all processes, put it above the first "
           "[[rule]]";
  }
  if (rule.max_age &&
      (!names_orphan || (!rule.names_user() && rule.cgroup.empty() && rule.pod.empty()))) {
    return "max_age reaps processes whose parent lives, so it needs process or program, and one "
           "of user, group, cgroup and pod";
  }
  if (rule.containers && (names_orphan || rule.names_holding())) {
    return "a container has no process or program to match; name its client with root or "
           "root_program";
  }
  return {};
}

std::string_view line_of(std::string_view text, size_t number) {
  for (; number > 1; --number) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find('\n'));
}

// The numbers of the lines with nothing on them, in order.
std::vector<size_t> find_empty_lines(std::string_view text) {
  std::vector<size_t> numbers;
  for (size_t number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    if (trim(line).empty()) numbers.push_back(number);
    text.remove_prefix(std::min(line.size() + 1, text.size()));
  }
  return numbers;
}

// The cure for the usual slips in TOML's syntax.
std::string_view syntax_hint(std::string_view line, std::string_view description) {
  const auto has = [](std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
  };
  if (has(description, "utf-8")) return "; save the file as UTF-8";
  if (has(description, "escape sequence")) return "; put a pattern with backslashes in '...'";
  if (has(description, R"(after '\r')")) return "; end lines with LF or CRLF";
  if (has(description, "redefine")) return "";
  if (has(line, "\u201c") || has(line, "\u2018")) return "; use straight quotes";
  if (has(line, "\u00a0")) return "; the line has a no-break space";
  line = trim(line);
  if (line.starts_with(';') || line.starts_with("//")) return "; a comment begins with #";
  if (!has(line, "=")) return has(line, ":") ? "; write key = value" : "";
  const std::string_view value = trim(line.substr(line.find('=') + 1));
  if (value.find_first_of("\"'") != std::string_view::npos) return "";
  return R"(; text needs quotes, as in grace = "10s", and true and false are in lower case)";
}

class Reader {
 public:
  Reader(Draft& draft, const std::string& path)
      : draft_(draft), file_(path), path_(printable(path)) {}

  Result<> read(std::string_view text) {
    if (auto checked = check_bytes(text); !checked) return checked;
    toml::table document;
    try {
      document = toml::parse(text);
    } catch (const toml::parse_error& error) {
      const size_t line = error.source().begin.line;
      return fault(line, fmt::format("not valid TOML: {}{}", printable(error.description()),
                                     syntax_hint(line_of(text, line), error.description())));
    }
    empty_lines_ = find_empty_lines(text);
    for (const auto& [key, node] : in_file_order(document)) {
      auto done = key->str() == "rule" ? read_rules(*node) : read_setting(*key, *node);
      if (!done) return done;
    }
    return {};
  }

 private:
  std::string origin(size_t line) const { return fmt::format("{}:{}", path_, line); }
  Error fault(size_t line, const std::string& message) const {
    return {origin(line) + ": " + message};
  }

  void note_setting() {
    std::vector<std::string>& files = draft_.config.files_with_settings;
    if (files.empty() || files.back() != file_) files.push_back(file_);
  }

  Result<> check_bytes(std::string_view text) const {
    if (text.size() > kMaxConfigBytes) {
      return Error{path_ + ": the file is larger than the limit of 1 MiB; split it into conf.d"};
    }
    if (text.substr(0, 4).find('\0') != std::string_view::npos) {
      return fault(1, "the file is UTF-16 or not text; save it as UTF-8");
    }
    size_t line = 1;
    size_t dots = 0;
    for (const char c : text) {
      if (c == '\n') ++line;
      dots = c == '\n' || c == ',' ? 0 : dots + (c == '.' ? 1 : 0);
      if (dots > kMaxDotsInLine) {
        return fault(line, fmt::format("more than {} dots in one key or value", kMaxDotsInLine));
      }
    }
    return {};
  }

  template <typename Target>
  Result<> set(const Key<Target>& key, Target& target, const toml::node& node,
               const std::vector<std::string>& earlier = {}) const {
    auto value = to_written(node, key.takes_ids());
    if (value && !earlier.empty() && value->form != Written::Form::kBare) {
      if (value->form == Written::Form::kText) *value = {Written::Form::kList, "", {value->text}};
      value->items.insert(value->items.begin(), earlier.begin(), earlier.end());
    }
    if (value && key.takes_ids() && !draft_.looks_up_names && needs_lookup(key.name, *value)) {
      value = Error{"your own rules apply only to you, so leave this key out"};
    }
    const Result<> done = value ? key.set(target, *value) : value.error();
    if (done) return {};
    return fault(node.source().begin.line, fmt::format("{}: {}", key.name, done.error().message));
  }

  Result<> read_setting(const toml::key& name, const toml::node& node) {
    const size_t line = name.source().begin.line;
    const Key<Config>* key = find_key(config_keys(), name.str());
    if (key == nullptr) {
      auto names = key_names(config_keys());
      names.emplace_back("rule");
      std::string cure = cure_for_key(name.str(), /*in_rule=*/false);
      if (cure.empty()) cure = suggest(name.str(), names);
      if (find_key(rule_keys(), name.str())) cure = "it belongs under a [[rule]] line";
      if (node.is_table() || node.is_array_of_tables()) {
        cure = "the only section is [[rule]], and other keys go above the first one";
      }
      return fault(line, fmt::format("unknown key {}; {}", in_quotes(name.str()), cure));
    }
    Config& config = draft_.config;
    auto done = key->takes_list()
                    ? set(*key, config, node, std::get<std::vector<std::string>>(key->show(config)))
                    : set(*key, config, node);
    if (key->name == "disable_rules") {
      for (const std::string& rule : config.disable_rules) {
        draft_.disable_origins.emplace(rule, origin(line));
      }
    } else if (key->name == "exclude_namespaces") {
      for (const std::string& pattern : config.exclude_namespaces) {
        draft_.exclude_origins.emplace(pattern, origin(line));
      }
    }
    config.given[std::string(key->name)] = file_;
    if (key->name != "dry_run") note_setting();
    return done;
  }

  RulePlace place_of(const toml::table& rule) const {
    RulePlace place{path_, rule.source().begin.line, {}};
    size_t last = place.line;
    for (const auto& [name, node] : in_file_order(rule)) {
      const size_t line = name->source().begin.line;
      const auto empty = std::ranges::upper_bound(empty_lines_, last);
      place.keys.push_back(
          {std::string(name->str()), line, empty != empty_lines_.end() && *empty < line});
      last = node->source().end.line;
    }
    return place;
  }

  Result<> read_rules(const toml::node& node) {
    const toml::array* rules = node.as_array();
    if (rules == nullptr || (!rules->empty() && !rules->is_array_of_tables())) {
      return fault(node.source().begin.line, "begin each rule with [[rule]], in double brackets");
    }
    for (const toml::node& rule : *rules) {
      if (auto done = read_rule(*rule.as_table()); !done) return done;
    }
    return {};
  }

  Result<> read_rule(const toml::table& table) {
    Rule rule;
    rule.file = file_;
    for (const auto& [name, node] : in_file_order(table)) {
      if (const Key<Rule>* key = find_key(rule_keys(), name->str())) {
        if (auto done = set(*key, rule, *node); !done) return done;
        continue;
      }
      std::string cure = find_key(config_keys(), name->str())
                             ? "it is a top-level key, so put it above the first [[rule]]"
                             : cure_for_key(name->str(), /*in_rule=*/true);
      if (cure.empty()) cure = suggest(name->str(), key_names(rule_keys()));
      return fault(name->source().begin.line,
                   fmt::format("unknown key {} in a rule; {}", in_quotes(name->str()), cure));
    }
    const size_t line = table.source().begin.line;
    if (rule.name.empty()) rule.name = origin(line).substr(path_.rfind('/') + 1);
    if (!rule.on && ignores_success(rule)) rule.on = Trigger::kAnyExit;
    if (const std::string_view why = contradiction(rule); !why.empty()) {
      return fault(line, fmt::format("rule {}: {}", in_quotes(rule.name), why));
    }
    if (const auto [first, fresh] = draft_.rule_origins.emplace(rule.name, origin(line)); !fresh) {
      return fault(line, fmt::format("rule {} is also defined at {}; rename one",
                                     in_quotes(rule.name), first->second));
    }
    if (rule.dry_run != true) note_setting();
    draft_.config.rules.push_back(std::move(rule));
    draft_.rule_places.push_back(place_of(table));
    return {};
  }

  Draft& draft_;
  std::string file_;
  std::string path_;  // For messages.
  std::vector<size_t> empty_lines_;
};

}  // namespace

Result<> read_document(Draft& draft, std::string_view text, const std::string& path) {
  return Reader(draft, path).read(text);
}

}  // namespace orphan

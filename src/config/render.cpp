#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <type_traits>
#include <utility>

#include "keys.h"
#include "orphan/config/load.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr size_t kLineWidth = 100;

// A rule shows only the keys that it sets.
template <typename Target>
OrderedJson to_object(std::span<const Key<Target>> keys, const Target& target) {
  OrderedJson object = OrderedJson::object();
  for (const Key<Target>& key : keys) {
    const OrderedJson value =
        std::visit([](const auto& shown) { return OrderedJson(shown); }, key.show(target));
    if (std::is_same_v<Target, Rule> && (value.empty() || value == "")) continue;
    object[std::string(key.name)] = value;
  }
  return object;
}

std::string dump(const OrderedJson& value, int indent = -1) {
  return value.dump(indent, ' ', false, OrderedJson::error_handler_t::replace);
}

// JSON's strings, numbers and booleans are also TOML's, except that TOML forbids a bare DEL.
std::string toml_scalar(const OrderedJson& value) {
  std::string text;
  for (const char c : dump(value)) text += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return text;
}

std::string toml_table(const OrderedJson& object, const std::string& margin) {
  std::string text;
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    std::string line = margin + entry.key() + " = ";
    if (!entry->is_array()) {
      text += line + toml_scalar(*entry) + '\n';
      continue;
    }
    line += '[';
    for (size_t i = 0; i < entry->size(); ++i) {
      const std::string item = toml_scalar((*entry)[i]) + (i + 1 < entry->size() ? "," : "");
      if (i > 0 && line.size() + item.size() + 2 > kLineWidth) {
        text += line + '\n';
        line = margin + ' ';
      }
      line += (i > 0 ? " " : "") + item;
    }
    text += line + "]\n";
  }
  return text;
}

// To write such a default down would change something: a built-in rule could no longer shorten it.
bool is_default_that_yields(const Config& config, const WaitKey& key) {
  return !config.given.contains(key.name) &&
         std::ranges::any_of(config.rules, [&](const Rule& one) {
           return one.builtin &&
                  (one.*key.in_rule).value_or(Duration::max()) < config.defaults.*key.value;
         });
}

std::string top_level_text(const Config& config) {
  OrderedJson set = to_object(config_keys(), config);
  OrderedJson unset = OrderedJson::object();
  for (const WaitKey& key : kWaitKeys) {
    if (!is_default_that_yields(config, key)) continue;
    const std::string name(key.name);
    unset[name] = set[name];
    set.erase(name);
  }
  return toml_table(set, "") + toml_table(unset, "# ");
}

std::string rule_text(const Rule& rule, const std::string& margin) {
  std::string text = margin + "[[rule]]\n" + toml_table(to_object(rule_keys(), rule), margin);
  if (rule.group.names.empty()) return text;
  return text + toml_table(OrderedJson{{"group_members", rule.group.members}}, "# ");
}

// As the operator would have written them.
std::vector<Rule> user_rules_for(const Config& config, uid_t viewer) {
  std::vector<Rule> shown;
  for (const auto& [uid, own] : config.user_rules) {
    if (viewer != 0 && viewer != uid) continue;
    const size_t first = shown.size();
    shown.insert(shown.end(), own.rules.begin(), own.rules.end());
    if (!to_object(rule_keys(), own.top_level).empty()) {
      shown.emplace_back(own.top_level).name = "top level";
    }
    for (Rule& rule : std::span(shown).subspan(first)) {
      rule.name = fmt::format("uid {}: {}", uid, rule.name);
      rule.user = {uid};
    }
  }
  return shown;
}

}  // namespace

std::string render_rule(const Rule& rule) {
  return rule_text(rule, "");
}

std::string render_toml(const Config& config, uid_t viewer) {
  std::string text;
  for (const std::string& file : config.files) text += "# Read from " + printable(file) + '\n';
  text += top_level_text(config);
  for (const Rule& rule : config.rules) {
    if (!rule.builtin) text += '\n' + rule_text(rule, "");
  }
  const std::vector<Rule> of_users = user_rules_for(config, viewer);
  if (!of_users.empty()) text += "\n# The rules below were handed in by users, and are in force.\n";
  // Whoever loads this text, as `clean` does, must spare what these rules spare.
  for (const Rule& rule : of_users) {
    text += '\n' + rule_text(rule, rule.action == Action::kReap ? "# " : "");
  }
  text += "\n# The rules below are built in and in force. disable_rules turns one off.\n";
  for (const Rule& rule : config.rules) {
    if (rule.builtin) text += '\n' + rule_text(rule, "# ");
  }
  return text;
}

std::string render_json(const Config& config, uid_t viewer) {
  OrderedJson document{{"schema", 1}, {"files", config.files}};
  document.update(to_object(config_keys(), config));
  OrderedJson rules = OrderedJson::array();
  for (const Rule& rule : config.rules) {
    rules.push_back(to_object(rule_keys(), rule));
    rules.back()["builtin"] = rule.builtin;
    if (!rule.group.names.empty()) rules.back()["group_members"] = rule.group.members;
  }
  document["rules"] = std::move(rules);
  OrderedJson& of_users = document["user_rules"] = OrderedJson::array();
  for (const Rule& rule : user_rules_for(config, viewer)) {
    of_users.push_back(to_object(rule_keys(), rule));
  }
  return dump(document, 2) + '\n';
}

}  // namespace orphan

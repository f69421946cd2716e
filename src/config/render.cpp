#include <nlohmann/json.hpp>
#include <type_traits>
#include <utility>

#include "keys.h"
#include "orphan/config/load.h"
#include "orphan/sys/text.h"

namespace orphan {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kLineWidth = 100;

// A rule shows only the keys that it sets.
template <typename Target>
Json to_object(std::span<const Key<Target>> keys, const Target& target) {
  Json object = Json::object();
  for (const Key<Target>& key : keys) {
    const Json value = std::visit([](const auto& shown) { return Json(shown); }, key.show(target));
    if (std::is_same_v<Target, Rule> && (value.empty() || value == "")) continue;
    object[std::string(key.name)] = value;
  }
  return object;
}

std::string dump(const Json& value, int indent = -1) {
  return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

// JSON's strings, numbers and booleans are also TOML's, except that TOML forbids a bare DEL.
std::string toml_scalar(const Json& value) {
  std::string text;
  for (const char c : dump(value)) text += c == '\x7f' ? "\\u007f" : std::string(1, c);
  return text;
}

std::string toml_table(const Json& object, const std::string& margin) {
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

}  // namespace

std::string render_toml(const Config& config) {
  std::string text;
  for (const std::string& file : config.files) text += "# Read from " + printable(file) + '\n';
  text += toml_table(to_object(config_keys(), config), "");
  bool introduced = false;
  for (const Rule& rule : config.rules) {
    if (rule.builtin && !std::exchange(introduced, true)) {
      text += "\n# The rules below are built in and in force. disable_rules turns one off.\n";
    }
    const std::string margin = rule.builtin ? "# " : "";
    text += '\n' + margin + "[[rule]]\n" + toml_table(to_object(rule_keys(), rule), margin);
    if (rule.group.names.empty()) continue;
    text += toml_table(Json{{"group_members", rule.group.members}}, "# ");
  }
  return text;
}

std::string render_json(const Config& config) {
  Json document{{"schema", 1}, {"files", config.files}};
  document.update(to_object(config_keys(), config));
  Json& rules = document["rules"] = Json::array();
  for (const Rule& rule : config.rules) {
    rules.push_back(to_object(rule_keys(), rule));
    rules.back()["builtin"] = rule.builtin;
    if (!rule.group.names.empty()) rules.back()["group_members"] = rule.group.members;
  }
  return dump(document, 2) + '\n';
}

}  // namespace orphan

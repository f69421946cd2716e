// Every key, once. The file, the flags, the help and `orphanctl config` all work from these tables.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "values.h"

namespace orphan {

template <typename Target>
struct Key {
  std::string_view name;
  std::string_view type;  // As the help shows it.
  std::string_view help;
  std::function<Result<>(Target&, const Written&)> read;
  std::function<Shown(const Target&)> show;

  bool takes_ids() const { return type == "IDS"; }  // A list of names and numbers.
  bool takes_list() const { return type == "LIST" || takes_ids(); }

  Result<> set(Target& target, const Written& value) const {
    if (value.form == Written::Form::kList && !takes_list()) {
      return Error{"it takes one value, not a list"};
    }
    return read(target, value);
  }
};

std::span<const Key<Config>> config_keys();
std::span<const Key<Rule>> rule_keys();

template <typename Target>
const Key<Target>* find_key(std::span<const Key<Target>> keys, std::string_view name) {
  for (const Key<Target>& key : keys) {
    if (key.name == name) return &key;
  }
  return nullptr;
}

}  // namespace orphan

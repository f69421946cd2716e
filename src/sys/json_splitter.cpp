#include "orphan/sys/json_splitter.h"

#include <utility>

#include "orphan/sys/text.h"

namespace orphan {

Result<> JsonSplitter::feed(std::string_view data) {
  for (const char c : data) {
    if (auto taken = take(c); !taken) return taken;
  }
  return {};
}

Result<> JsonSplitter::take(char c) {
  if (depth_ == 0 && c != '{') {
    if (c == '\n' || c == '\r' || c == ' ' || c == '\t') return {};
    return Error{"the reply is not a JSON object"};
  }
  const bool starts_object = !in_string_ && c == '{' && depth_ == cut_depth_;
  std::string& piece = starts_object || !object_.empty() ? object_ : envelope_;
  if (piece.size() >= limit_) {
    return Error{"the reply has an object of more than " + format_bytes(limit_)};
  }
  piece.push_back(c);

  if (in_string_) {
    in_string_ = escaped_ || c != '"';
    escaped_ = !escaped_ && c == '\\';
  } else if (c == '"') {
    in_string_ = true;
  } else if (c == '{' || c == '[') {
    ++depth_;
  } else if ((c == '}' || c == ']') && --depth_ == cut_depth_ && !object_.empty()) {
    if (cut_depth_ > 0) envelope_.push_back('0');
    return handler_(std::exchange(object_, {}));
  }
  return {};
}

}  // namespace orphan

// Cuts a stream of JSON into objects, so that a long list is never held whole.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "orphan/sys/result.h"

namespace orphan {

// It only counts brackets. Whether each piece is valid is for its parser to say.
class JsonSplitter {
 public:
  using Handler = std::function<Result<>(std::string_view object)>;

  // Hands over each object that starts inside exactly `depth` brackets: 0 for a watch, 2 for the
  // items of a list. An object, and the envelope, may have `limit` bytes.
  JsonSplitter(size_t depth, size_t limit, Handler handler)
      : cut_depth_(depth), limit_(limit), handler_(std::move(handler)) {}

  Result<> feed(std::string_view data);

  // What surrounds the objects, with 0 in the place of each. Empty at depth 0.
  const std::string& envelope() const { return envelope_; }

 private:
  Result<> take(char c);

  const size_t cut_depth_;
  const size_t limit_;
  const Handler handler_;
  std::string object_;
  std::string envelope_;
  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace orphan

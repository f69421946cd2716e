// Replies for the tests of clients, written by the daemon's own code.
#pragma once

#include <list>
#include <stdexcept>

#include "findings.h"
#include "orphan/model/json.h"
#include "orphan/view/reply.h"

namespace orphan::test {

inline std::string json_of(const Finding& finding) {
  std::string text;
  append_json(text, finding);
  return text;
}

inline std::string reply_of(const std::vector<Finding>& findings, const std::string& more = "") {
  std::string text = R"({"schema":1,"orphans":[)";
  for (const Finding& one : findings) text += (&one == findings.data() ? "" : ",") + json_of(one);
  return text + ']' + more + '}';
}

inline cli::Decoded decoded(const std::string& text) {
  static std::list<std::string> texts;  // The result points into its text.
  auto reply = cli::decode_reply(texts.emplace_back(text));
  if (!reply) throw std::runtime_error(reply.error().message);
  return std::move(*reply);
}

inline cli::Record record_of(const Finding& finding) {
  return decoded(reply_of({finding})).orphans.at(0);
}

}  // namespace orphan::test

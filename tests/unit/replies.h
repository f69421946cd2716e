// Replies for the tests of clients, written by the daemon's own code.
#pragma once

#include "findings.h"
#include "orphan/protocol/reply_text.h"

namespace orphan::test {

inline std::string reply_of(const std::vector<Finding>& findings,
                            const Json& more = Json::object()) {
  ListWriter reply(OrphansReply::kList);
  for (const Finding& finding : findings) reply.add(finding);
  return reply.finish(more);
}

inline Record record_of(const Finding& finding) {
  return parse_reply<OrphansReply>(reply_of({finding}))->items.at(0);
}

}  // namespace orphan::test

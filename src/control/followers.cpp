#include "followers.h"

#include "orphan/protocol/reply_text.h"
#include "orphan/rules/privacy.h"

namespace orphan {
namespace {

// The table is not at hand, so the evidence keeps no pid but the orphan's and the root's.
std::string line_for(const Viewer& viewer, Finding finding) {
  return json_text(viewer.shown(std::move(finding), Audience::kAnyone, [](pid_t) { return 0; })) +
         '\n';
}

}  // namespace

void Followers::add(const Viewer& viewer, bool all, const Reply& reply) {
  std::erase_if(followers_, [](const Follower& one) { return !one.reply.stream(""); });
  if (reply.stream(reply_text({{"following", true}}) + '\n')) {
    followers_.push_back({viewer, all, reply});
  }
}

// settled() follows, and tells those who want all.
void Followers::reprieved(const Finding& finding) {
  send(finding, [](const Follower& one) { return !one.all; });
}

void Followers::settled(const Finding& finding) {
  send(finding, [&](const Follower& one) { return one.all || finding.state != State::kSpared; });
}

template <typename Wants>
void Followers::send(const Finding& finding, const Wants& wants) {
  // Outside containers there are only two views of a record: root's and its owner's.
  std::string for_root;
  std::string for_owner;
  std::erase_if(followers_, [&](const Follower& one) {
    if (!wants(one) || !one.viewer.may_see(finding, true)) return false;
    if (one.viewer.container) return !one.reply.stream(line_for(one.viewer, finding));
    std::string& line = one.viewer.uid == 0 ? for_root : for_owner;
    if (line.empty()) line = line_for(one.viewer, finding);
    return !one.reply.stream(line);
  });
}

}  // namespace orphan

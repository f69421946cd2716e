// `list`.
#include "orphan/protocol/reply_text.h"
#include "peer_view.h"

namespace orphan {
namespace {

Result<Response> list(const Job& job, PeerView& view) {
  std::vector<size_t> orphans;
  for (size_t i = 0; i < view.table().entries().size(); ++i) {
    if (view.table().process(i).ended()) continue;
    const TableSnapshot::Standing standing = view.table().standing(i);
    if (standing.by_default || (job.request.all && standing.note.state != State::kRunning)) {
      orphans.push_back(i);
    }
  }
  constexpr size_t kUsualRecordBytes = 800;
  ListWriter reply(OrphansReply::kList, orphans.size() * kUsualRecordBytes);
  view.describe_with_holds(orphans,
                           [&](size_t /*index*/, const Finding& finding) { reply.add(finding); });
  view.for_each_object(job.request.all, [&](const Finding& finding) { reply.add(finding); });
  return Response(reply.finish());
}

constexpr Route kListingRoutes[] = {
    {Verb::kList, with_view<list>},
};

}  // namespace

std::span<const Route> listing_routes() {
  return kListingRoutes;
}

}  // namespace orphan

// Tells an uninstall from an upgrade, both of which reach the daemon as a SIGTERM.
#pragma once

#include <string>

#include "orphan/kube/api_client.h"

namespace orphan::kube {

// What the watch of pods last said of the pod that this process runs in. A pod's token is refused
// once the pod has gone from the API, as it does at once when it is deleted by force. So a refusal
// shows that the account has gone only while the pod is still there, in its grace period.
void note_own_pod(bool in_grace_period);

// Whether the DaemonSet NAMESPACE/NAME has been deleted, or the account that it runs as. Fails if
// the server does not say. It blocks, for at most `limit`.
Result<bool> is_deleted(const ApiServer& server, const std::string& daemon_set, Duration limit);

// The same for the one in $ORPHAND_DAEMONSET. It logs a failure, and is false then or with none.
bool was_uninstalled();

}  // namespace orphan::kube

# shellcheck shell=bash
# The cases that suite.sh runs.

# shellcheck source=tests/vm/k8s/agent.sh
source tests/vm/k8s/agent.sh

readonly pods=/api/v1/namespaces/default/pods

# Usage: in_pod NAMESPACE POD
# Prints the condition that a record names that pod.
in_pod() {
  echo ".namespace == \"$1\" and .pod == \"$2\" and .container == \"main\""
}

# Usage: may VERB RESOURCE
may() {
  jq --null-input --arg verb "$1" --arg resource "$2" '{spec: {
      user: "system:serviceaccount:orphand:orphand",
      resourceAttributes: {verb: $verb, resource: $resource}}}' |
    api /apis/authorization.k8s.io/v1/subjectaccessreviews --data @- \
      --header 'Content-Type: application/json' | jq .status.allowed
}

# Usage: succeeds COMMAND [ARG...]
# Shows its output only if it does not.
succeeds() {
  wait_for 0 "$@"
}

every_option_is_valid() {
  helm template all $chart --values tests/vm/k8s/values-all.yaml --set podMonitor.enabled=false |
    kubectl create --dry-run=server --filename -
}

# The pods cover the three classes of service, whose cgroups lie at different depths.
test_installation() {
  # This one is older than the daemon.
  create_pod default app 'container.resources.requests.memory = "16Mi"'
  check "the API server accepts every option of the chart" succeeds every_option_is_valid
  cluster_wait 300 pod_ready default app
  release
  wait_for_agent
  check "the API server accepts the plain manifest" \
    succeeds kubectl apply --dry-run=server --filename deploy/kubernetes/orphand.yaml

  create_pod default opted-out '.metadata.annotations["orphand.io/policy"] = "off"'
  create_pod default no-init 'never_wait | container.resources.limits = {cpu: "500m", memory: "64Mi"}'
  create_pod default cured 'never_wait | .spec.shareProcessNamespace = true'
  create_pod kube-system system
  local pod
  for pod in default/opted-out default/no-init default/cured kube-system/system; do
    cluster_wait 300 pod_ready "${pod%/*}" "${pod#*/}"
  done
  node_programs_before=$(node_programs | sort)
}

# The pids of the kubelet and of each workload pod's shim, which is the parent of its pause process.
node_programs() {
  local pause
  pgrep --exact kubelet
  for pause in $(pgrep --uid 1000 --exact pause); do
    pgrep --full '^\S*/containerd-shim-runc-v2 ' | grep -x "$(ps -o ppid= -p "$pause" | tr -d ' ')"
  done
}

test_confinement() {
  local status
  status=$(<"/proc/$(agent_pid)/status")
  check "AppArmor confines the other pods" equals "cri-containerd.apparmor.d (enforce)" \
    "$(<"/proc/$(pgrep --oldest --exact --full 'sleep 86400')/attr/current")"
  check "the daemon has five capabilities" \
    equals "cap_dac_read_search,cap_kill,cap_sys_ptrace,cap_perfmon,cap_bpf" \
    "$(capsh --decode="$(awk '/^CapBnd/ {print $2}' <<<"$status")" | cut -d= -f2)"
  check "it runs under seccomp" contains "$status" '^Seccomp:\s+2'
  check "its root is read-only" contains "$(<"/proc/$(agent_pid)/mounts")" '^\S+ / \S+ ro,'
  check "it has its own cgroup namespace" \
    not test "/proc/$(agent_pid)/ns/cgroup" -ef /proc/1/ns/cgroup
  check "it watches the pods as its own service account, and has pinned its maps" \
    wait_for $patience shows '.pinned and (.features.kubernetes.detail | test("pods known"))' status
  check "that account can do little else" equals "true true false false false" \
    "$(may watch pods) $(may create events) $(may delete pods) $(may list secrets) $(may list nodes)"
}

test_dry_run() {
  check "the chart installs in dry run" succeeds shows '.mode == "dry-run"' status
  leak app dry
  check "a leak is listed with its pod" \
    recorded list dry ".state == \"would-reap\" and $(in_pod default app)"
  check "its Event says that it was a dry run" \
    wait_for $patience has_event default app OrphansFound '^Dry run.*plugin dry'
  check "it lives" alive dry
}

test_enforcement() {
  local before
  before=$(agent_pid)
  release --set enforce=true
  check "one value turns on enforcement" wait_for $patience shows '.mode == "enforce"' status
  check "the ConfigMap was reloaded with no restart" equals "$before" "$(agent_pid)"
}

test_failed_cli() {
  leak app failed
  leak app ok-daemon
  check "a failed CLI's plugin is reaped, and named by pod" \
    reaped failed "$(in_pod default app) and .root.exit_code == 1 and (.zombie | not)"
  check "the log names the pod" succeeds logged 'plugin failed.*default/app|default/app.*plugin failed'
  check "it has its Event" wait_for $patience has_event default app OrphansReaped 'plugin failed'
  local described
  described=$(kubectl describe pod app | sed -n '/^Events:/,$p')
  check "kubectl describe pod says what happened, with the token masked" contains "$described" \
    'OrphansReaped .* orphand +Reaped 1 process .*cli failed --token=\*\*\*. \(exit 1\)'
  check "a successful CLI's plugin is left alone" spared ok-daemon root-succeeded
  check "so is what was found in dry run" alive dry
}

test_exec_probe() {
  # It hangs the first time only.
  create_pod default probed 'container.livenessProbe = {periodSeconds: 30, timeoutSeconds: 30,
    exec: {command: ["sh", "-c", "if mkdir /tmp/hung; then plugin probe; fi; true"]}}'
  cluster_wait 300 pod_ready default probed
  check "a timed-out exec probe's child is reaped" \
    reaped probe "$(in_pod default probed) and .root.signal == \"SIGKILL\""
  check "the kubelet saw the probe time out" \
    wait_for $patience has_event default probed Unhealthy 'timed out'
  check "the container did not restart" api_shows $pods/probed \
    '.status.containerStatuses[0] | .restartCount == 0 and .state.running != null'
  # Each probe takes seconds of the emulated CPU.
  api $pods/probed --request DELETE --output /dev/null
}

test_left_alone() {
  leak opted-out opted-out
  leak system system
  leak_on_node node
  kubectl exec app -- sh -c 'nohup plugin nohup >/dev/null 2>&1 & sleep 3; exit 1' 2>/dev/null
  check "an opted-out pod is left alone" spared opted-out opt-out "$(in_pod default opted-out)"
  check "kube-system is left alone" spared system rule "$(in_pod kube-system system)"
  check "the node's own processes are left alone" spared node rule '.pod_uid == null'
  check "a failed kubectl exec's nohup is left alone" spared nohup nohup "$(in_pod default app)"
}

# Usage: state_of NAME
# Prints the kernel's state of a reaped `plugin NAME`, or nothing if it is gone.
state_of() {
  ps -o state= -p "$(ctl history --json | jq ".orphans[] | select(.command[1] == \"$1\") | .pid")"
}

test_zombies() {
  leak no-init zombie
  leak cured collected
  check "under a PID 1 that never waits, a reaped orphan is recorded as a zombie" reaped zombie .zombie
  check "it is one" equals Z "$(state_of zombie)"
  check "its Event gives the cure" \
    wait_for $patience has_event default no-init OrphansReaped 'zombie.*shareProcessNamespace'
  check "with that cure it is recorded as none" reaped collected '(.zombie | not)'
  check "and is gone" equals "" "$(state_of collected)"
}

test_plugin() {
  local output status=0
  output=$(kubectl orphans list --namespace default) || status=$?
  check "kubectl orphans list shows node, pod and verdict" \
    contains "$output" "^$HOSTNAME +default +opted-out +main .*plugin opted-out .*spared: opt-out"
  check "it leaves out other namespaces" not grep -q kube-system <<<"$output"
  check "it exits 0 when every node answers" equals 0 $status

  post /api/v1/nodes <<<'{"metadata": {"name": "absent"}}'
  output=$(kubectl orphans top --since 1h --json 2>/tmp/errors) || status=$?
  api /api/v1/nodes/absent --request DELETE --output /dev/null
  check "kubectl orphans top counts the leaks" succeeds jq --exit-status \
    'any(.programs[]; .root == "cli" and .program == "plugin" and .reaped == 3 and .nodes[0] != "absent")
     and .answered == 1 and .unanswered[0].node == "absent"' <<<"$output"
  check "it names a node that does not answer" contains "$(</tmp/errors)" 'node absent did not answer'
  check "and then exits 1" equals 1 $status
}

# Usage: partition add|delete
# Drops all that the API server sends to pods. A real restart takes an emulated CPU many minutes,
# and this is the harder outage: the watch just goes quiet.
partition() {
  ip rule "$1" from "${api_address:?}" to 10.244.0.0/24 blackhole || abort "cannot $1 the partition"
}

test_api_outage() {
  local before
  before=$(agent_pid)
  partition add
  pod_json default static >/tmp/static.json && mv /tmp/static.json "${static_pods:?}"
  leak app outage
  leak opted-out opted-out-in-outage
  leak static stranger
  check "status shows the outage" \
    wait_for $patience shows '.features.kubernetes.state == "failed"' status
  check "a known pod's leak is still reaped" reaped outage "$(in_pod default app)"
  check "an opted-out pod is still left alone" spared opted-out-in-outage opt-out
  check "a pod that is not known yet is spared" spared stranger unknown '.pod_uid != null'

  partition delete
  check "the watch heals" wait_for $patience shows '.features.kubernetes.state == "on"' status
  check "the Event from the outage arrives" \
    wait_for $patience has_event default app OrphansReaped 'plugin outage'
  check "the static pod's leak is reaped once the pod is known" \
    reaped stranger "$(in_pod default "static-$HOSTNAME")"
  check "it has its Event" \
    wait_for $patience has_event default "static-$HOSTNAME" OrphansReaped 'plugin stranger'
  check "kubectl describe finds that too" \
    contains "$(kubectl describe pod "static-$HOSTNAME")" OrphansReaped
  check "the daemon did not restart" equals "$before" "$(agent_pid)"
}

no_agent() { not agent_pid; }
no_cli() { not pgrep --full "^cli $1 "; }

# With the scheduler paused, the gap between the old pod and the new one lasts as long as we like.
test_replacement() {
  touch /control/straddling.hold
  leak app straddling
  wait_for $patience alive straddling
  save_agent_log
  systemctl kill --signal STOP kube-scheduler
  kubectl rollout restart --namespace orphand daemonset/orphand >/dev/null
  check "a rolling update stops the old daemon first" wait_for $patience no_agent

  rm /control/straddling.hold
  leak app gap
  leak opted-out opted-out-in-gap
  check "a CLI that started earlier fails in the gap" wait_for $patience no_cli straddling
  check "another starts in the gap" wait_for $patience alive gap
  check "and fails in it" wait_for $patience no_cli gap
  check "their plugins wait" succeeds eval 'alive straddling && alive gap && no_agent'

  systemctl kill --signal CONT kube-scheduler
  wait_for_agent
  check "the new daemon reaps the first" reaped straddling "$(in_pod default app)"
  check "and the second" reaped gap "$(in_pod default app) and .root.exit_code == 1"
  check "it learns of the opt-out before it acts" spared opted-out-in-gap opt-out
  check "the history is still there" reaped failed
}

test_node_processes() {
  local rule=$'[[rule]]\nname = "by-pod"\nnamespace = "default"\npod = "cur*"\naction = "keep"'
  release --set enforce=true --set scope=all --set-literal "extraConfig=$rule"
  patch $pods/opted-out '{"metadata": {"annotations": {"orphand.io/policy": "standard"}}}'
  wait_for $patience shows '.config.scope == "all"' config
  leak_on_node opted-in
  leak opted-out annotated
  leak cured ruled
  check "scope=all reaps a node's process, and names no pod" reaped opted-in '.pod_uid == null'
  check "a changed annotation takes effect" reaped annotated "$(in_pod default opted-out)"
  check "a rule can name a namespace and a pod" spared ruled rule '.rule == "by-pod"'

  # Asked before the crash too, since a restarting containerd can end a container by itself.
  check "the changed annotation reaps no backlog" \
    succeeds eval 'alive opted-out && alive opted-out-in-outage && alive opted-out-in-gap'

  # The shims look like orphans at the best of times. Now what started them fails as well.
  systemctl kill --kill-who main --signal KILL containerd
  leak_on_node after-containerd
  check "a leak after containerd's crash is reaped" reaped after-containerd
  cluster_wait 300 succeeds ctr version
  check "nothing but plugins was ever signalled" \
    succeeds shows 'all(.orphans[] | select(.signal); .command[0] == "plugin")' history
  check "the kubelet and the five first pods' shims are the same processes" equals 6 \
    "$(comm -12 <(echo "$node_programs_before") <(node_programs | sort) | wc -l)"
  check "no container restarted" api_shows /api/v1/pods \
    'all(.items[].status.containerStatuses[]?; .restartCount == 0)'
  local name
  for name in dry ok-daemon opted-out system node nohup opted-out-in-outage opted-out-in-gap; do
    check "plugin $name is still alive" alive $name
  done
}

no_programs() { not grep -q '"tracing"' <(bpftool prog show --json); }

test_removal() {
  check "the daemon's programs are in the kernel" not no_programs
  save_agent_log
  release --set keepLineage=false
  wait_for_agent
  check "keepLineage=false removes the pins" equals "" "$(find /sys/fs/bpf/orphand -type f)"
  save_agent_log
  helm uninstall --namespace orphand orphand >/dev/null
  check "after that, uninstalling leaves no program in the kernel" wait_for $patience no_programs
}

"""The cases that suite.sh runs. Each leaves the cluster as the next one needs it.

The guest has one CPU, so nothing is gained by threads. Instead, what takes long is started early,
and other cases run during the wait.
"""

import atexit
import json
import os
import re
from pathlib import Path

import agent
import api
from agent import in_pod, reaped, spared
from api import has_event, matches
from checks import Condition, any_has, check, equal, field, output_of, run, run_cases, wait_for
from workloads import (
    CONTROL,
    alive,
    create,
    describe_pod,
    leak,
    leak_on_node,
    pids_of,
    status_of,
)

STATIC_POD = f"static-{api.NODE}"
# The history keeps a first argument only if it is a word of under eight letters.
REAPED = "failed probe zombie freed outage alien across gap scoped noted last"
LEFT_ALONE = "dry ok-daemon opted-out system node nohup opted-out-in-outage opted-out-in-gap ruled"


def soon(name: str, condition: Condition) -> None:
    check(name, condition, within=240)


def installation() -> None:
    """The pods cover the three classes of service, whose cgroups lie at different depths."""
    create(describe_pod("app", container={"resources": {"requests": {"memory": "16Mi"}}}))
    wait_for(lambda: api.is_ready("app"), 400)  # This one is older than the daemon.
    agent.release()
    agent.wait_until_ready()
    limits = {"resources": {"limits": {"cpu": "500m", "memory": "64Mi"}}}
    create(describe_pod("opted-out"), annotations={"orphand.io/policy": "off"})
    create(describe_pod("no-init", waits=False, container=limits))
    create(describe_pod("cured", waits=False, shareProcessNamespace=True))
    create(describe_pod("system"), "kube-system")
    for pod in "opted-out", "no-init", "cured":
        wait_for(lambda: api.is_ready(pod), 400)
    wait_for(lambda: api.is_ready("system", "kube-system"), 400)


def manifests() -> None:
    done = run(
        *"kubectl apply --server-side --force-conflicts --dry-run=server --validate=strict".split(),
        f"--filename={os.environ['BUILD']}/tests/k8s/every-option.yaml",
        "--filename=deploy/kubernetes/orphand.yaml",
    )
    check(
        "the API server accepts every option of the chart, and the plain manifest",
        lambda: equal((0, ""), (done.returncode, done.stderr if done.returncode else "")),
    )


def may(verb: str, resource: str) -> bool:
    question = {
        "user": "system:serviceaccount:orphand:orphand",
        "resourceAttributes": {"verb": verb, "resource": resource},
    }
    path = "/apis/authorization.k8s.io/v1/subjectaccessreviews"
    return bool(api.call("POST", path, {"spec": question})["status"]["allowed"])


def confinement() -> None:
    daemon, status = Path(f"/proc/{agent.pid()}"), status_of(agent.pid())
    profile = Path(f"/proc/{pids_of('sleep 86400')[0]}/attr/current").read_text()
    check("AppArmor confines the other pods", lambda: matches(r"^cri-cont.*\(enforce\)", profile))
    check(
        "the daemon has five capabilities",
        lambda: matches(
            "=cap_dac_read_search,cap_kill,cap_sys_ptrace,cap_perfmon,cap_bpf$",
            output_of("capsh", f"--decode={status['CapBnd']}"),
        ),
    )
    check("it runs under seccomp", lambda: equal("2", status["Seccomp"]))
    mounts = (daemon / "mounts").read_text()
    check("its root is read-only", lambda: matches(r"^\S+ / \S+ ro,", mounts))
    own_cgroups = not (daemon / "ns/cgroup").samefile("/proc/1/ns/cgroup")
    check("it has its own cgroup namespace", lambda: own_cgroups)
    kubelet = Path(f"/proc/{pids_of('/opt/kubernetes/bin/kubelet')[0]}/mounts").read_text()
    check(
        "the kubelet's /sys is read-only and has no BPF file system",
        lambda: matches(r"^\S+ /sys sysfs ro,", kubelet) and " /sys/fs/bpf " not in kubelet,
    )
    check("the daemon has pinned its maps", lambda: agent.status_is("pinned", True))
    soon(
        "it watches the pods as its own service account",
        lambda: matches("pods known", field(agent.ask("status"), "features.kubernetes.detail")),
    )
    rights = ["watch pods", "create events", "delete pods", "list secrets", "list nodes"]
    held = [right for right in rights if may(*right.split())]
    check("that account can do little else", lambda: equal(rights[:2], held))


def dry_run() -> None:
    check("the chart installs in dry run", lambda: agent.status_is("mode", "dry-run"))
    leak("app", "dry")
    wanted = {"state": "would-reap"} | in_pod("app")
    soon("a leak is listed with its pod", lambda: agent.listed("dry", wanted))
    soon("its Event says so", lambda: has_event("app", "OrphansFound", "^Dry run.*plugin dry"))
    check("it lives", lambda: alive("dry"))


def enforcement() -> None:
    agent.release("--set=enforce=true")
    soon("one value turns on enforcement", lambda: agent.reloads("status", "mode", "enforce"))
    check("the ConfigMap was reloaded with no restart", lambda: equal([agent.pid()], agent.pids()))


def start_exec_probe() -> None:
    hangs_once = ["sh", "-c", "if mkdir /tmp/hung; then plugin probe; fi; true"]
    probe = {"periodSeconds": 20, "timeoutSeconds": 30, "exec": {"command": hangs_once}}
    create(describe_pod("probed", container={"livenessProbe": probe}))
    wait_for(lambda: api.is_ready("probed"), 400)


def failed_cli() -> None:
    leak("app", "failed")
    leak("app", "ok-daemon")
    wanted = in_pod("app") | {"root.exit_code": 1, "zombie": False}
    soon("a failed CLI's plugin is reaped, and named by pod", lambda: reaped("failed", wanted))
    either_order = "plugin failed.*default/app|default/app.*plugin failed"
    soon("the log names the pod", lambda: matches(either_order, agent.log()))
    soon("it has its Event", lambda: has_event("app", "OrphansReaped", "plugin failed"))
    soon("a successful CLI's is left alone", lambda: spared("ok-daemon", "root-succeeded"))
    check("so is what was found in dry run", lambda: alive("dry"))


def zombies() -> None:
    def pid_of(name: str) -> int:
        return int(agent.records_of(name, agent.ask("history"))[0]["pid"])

    leak("no-init", "zombie")
    leak("cured", "freed")
    soon(
        "under a PID 1 that never waits, a reaped orphan is recorded as a zombie",
        lambda: reaped("zombie", {"zombie": True}),
    )
    check("it is one", lambda: equal("Z (zombie)", status_of(pid_of("zombie"))["State"]))
    cure = "zombie.*shareProcessNamespace"
    soon("its Event gives the cure", lambda: has_event("no-init", "OrphansReaped", cure))
    soon("with that cure it is recorded as none", lambda: reaped("freed", {"zombie": False}))
    check("and is gone", lambda: not Path(f"/proc/{pid_of('freed')}").exists())


def partition(action: str) -> None:
    """Drops all that the API server sends to pods, so that the daemon's watch just goes quiet."""
    output_of("ip", "rule", action, "from", api.ADDRESS, "to", "10.244.0.0/24", "blackhole")


def start_api_outage() -> None:
    partition("add")
    draft = Path("/run/static.json")
    draft.write_text(json.dumps(describe_pod("static")))
    draft.rename(Path(os.environ["STATIC_PODS"], draft.name))


def left_alone() -> None:
    leak("opted-out", "opted-out")
    leak("system", "system")
    leak_on_node("node")
    has_begun = "until pidof plugin | grep -qw $!; do sleep 1; done"
    script = f"nohup plugin nohup >/dev/null 2>&1 & {has_begun}; exit 1"
    run("kubectl", "exec", "app", "--", "sh", "-c", script)
    for what, name, reason, wanted in [
        ("an opted-out pod", "opted-out", "opt-out", in_pod("opted-out")),
        ("kube-system", "system", "rule", in_pod("system", "kube-system")),
        ("a process of the node", "node", "rule", {"pod_uid": None}),
        ("a failed kubectl exec's nohup", "nohup", "nohup", in_pod("app")),
    ]:
        soon(f"{what} is left alone", lambda: spared(name, reason, wanted))


def exec_probe() -> None:
    wanted = in_pod("probed") | {"root.signal": "SIGKILL"}
    soon("a timed-out exec probe's child is reaped", lambda: reaped("probe", wanted))
    soon("the kubelet saw it time out", lambda: has_event("probed", "Unhealthy", "timed out"))
    container = api.get(api.pod_path("probed"))["status"]["containerStatuses"][0]
    check(
        "the container did not restart",
        lambda: equal((0, ["running"]), (container["restartCount"], list(container["state"]))),
    )
    api.call("DELETE", api.pod_path("probed"))  # Each probe takes seconds of the emulated CPU.


def kubectl_plugin() -> None:
    listing = run("kubectl", "orphans", "list", "--namespace=default", "--timeout=2m")
    row = rf"^{api.NODE} +default +opted-out +main .*plugin opted-out .*spared: opt-out"
    check("kubectl orphans list shows node, pod and verdict", lambda: matches(row, listing.stdout))
    check("it leaves out other namespaces", lambda: "kube-system" not in listing.stdout)
    check("it exits 0 when every node answers", lambda: equal(0, listing.returncode))

    api.call("POST", "/api/v1/nodes", {"metadata": {"name": "absent"}})
    top = run("kubectl-orphans", "top", "--since=1h", "--json", "--timeout=2m")
    api.call("DELETE", "/api/v1/nodes/absent")
    report = json.loads(top.stdout)
    wanted = {"root": "cli", "program": "plugin", "reaped": 3, "nodes": [api.NODE]}
    check("kubectl orphans top counts the leaks", lambda: any_has(report["programs"], wanted))
    check(
        "it names a node that does not answer",
        lambda: equal((1, "absent"), (report["answered"], report["unanswered"][0]["node"]))
        and matches("node absent did not answer", top.stderr),
    )
    check("and then exits 1", lambda: equal(1, top.returncode))


def api_outage() -> None:
    soon("status shows the outage", lambda: agent.status_is("features.kubernetes.state", "failed"))
    leak("app", "outage")
    leak("opted-out", "opted-out-in-outage")
    leak("static", "alien")
    soon("a known pod's leak is still reaped", lambda: reaped("outage", in_pod("app")))
    soon("an opted-out pod is still left alone", lambda: spared("opted-out-in-outage", "opt-out"))
    soon(
        "a pod that is not known yet is spared",
        lambda: spared("alien", "unknown")
        and agent.records_of("alien", agent.ask("list"))[0]["pod_uid"],
    )

    partition("delete")
    soon("the watch heals", lambda: agent.status_is("features.kubernetes.state", "on"))
    soon("the outage's Event arrives", lambda: has_event("app", "OrphansReaped", "plugin outage"))
    soon(
        "the static pod's leak is reaped once the pod is known",
        lambda: reaped("alien", in_pod(STATIC_POD)),
    )
    soon("it has its Event", lambda: has_event(STATIC_POD, "OrphansReaped", "plugin alien"))
    check("the daemon did not restart", lambda: equal([agent.pid()], agent.pids()))


def kubectl_describe() -> None:
    described = output_of("kubectl", "describe", "pod", "app", STATIC_POD)
    event = r"OrphansReaped .* orphand +Reaped 1 process .*cli {} --token=\*\*\*. \(exit 1\)"
    check(
        "kubectl describe pod says what happened, with the token masked",
        lambda: matches(event.format("failed"), described),
    )
    check("for a static pod too", lambda: matches(event.format("alien"), described))


def replacement() -> None:
    """With the scheduler paused, the gap between the old pod and the new lasts as we like."""
    hold = CONTROL / "across.hold"
    hold.touch()
    leak("app", "across")
    wait_for(lambda: alive("across"))
    agent.log()
    output_of("systemctl", "kill", "--signal=STOP", "kube-scheduler")
    restart = {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": "now"}}}
    api.call("PATCH", agent.DAEMON_SET, {"spec": {"template": restart}})
    soon("a rolling update stops the old daemon first", lambda: not agent.pids())

    hold.unlink()
    leak("app", "gap")
    leak("opted-out", "opted-out-in-gap")
    soon("a CLI that started earlier fails in the gap", lambda: not pids_of("cli across"))
    soon("another starts in the gap", lambda: alive("gap"))
    soon("and fails in it", lambda: not pids_of("cli gap"))
    check("their plugins wait", lambda: alive("across") and alive("gap") and not agent.pids())

    output_of("systemctl", "kill", "--signal=CONT", "kube-scheduler")
    agent.wait_until_ready()
    soon("the new daemon reaps the first", lambda: reaped("across", in_pod("app")))
    soon("and the second", lambda: reaped("gap", in_pod("app") | {"root.exit_code": 1}))
    soon("it learns of the opt-out before it acts", lambda: spared("opted-out-in-gap", "opt-out"))
    check("the history is still there", lambda: reaped("failed"))


def forced_deletion() -> None:
    """The pod is gone from the API before its daemon is told to stop, so its token is refused."""
    before = {pin: pin.stat().st_ino for pin in Path("/sys/fs/bpf/orphand").glob("*/*")}
    old = agent.pid()
    agent.log()
    (pod,) = api.get("/api/v1/namespaces/orphand/pods")["items"]
    output_of("systemctl", "kill", "--signal=STOP", "kube-scheduler")
    api.call("DELETE", api.pod_path(pod["metadata"]["name"], "orphand") + "?gracePeriodSeconds=0")
    wait_for(lambda: agent.log() and old not in agent.pids())
    check("the daemon of a pod that is deleted by force leaves its pins", pins)
    output_of("systemctl", "kill", "--signal=CONT", "kube-scheduler")
    wait_for(lambda: agent.pids())
    agent.wait_until_ready()
    check("and the next one uses them", lambda: equal(before, {p: p.stat().st_ino for p in before}))


def node_processes() -> None:
    rule = '[[rule]]\nname = "by-pod"\nnamespace = "default"\npod = "cur*"\naction = "keep"'
    opt_in = {"metadata": {"annotations": {"orphand.io/policy": "standard"}}}
    api.call("PATCH", api.pod_path("opted-out"), opt_in)
    agent.release("--set=enforce=true,scope=all", f"--set-literal=extraConfig={rule}")
    wait_for(lambda: agent.reloads("config", "config.scope", "all"))
    leak_on_node("scoped")
    leak("opted-out", "noted")
    leak("cured", "ruled")
    soon("scope=all reaps a node's process", lambda: reaped("scoped", {"pod_uid": None}))
    soon("a changed annotation takes effect", lambda: reaped("noted", in_pod("opted-out")))
    soon("a rule can name a pod", lambda: spared("ruled", "rule", {"rule": "by-pod"}))
    pods = api.get("/api/v1/pods")["items"]
    counts = {c["restartCount"] for pod in pods for c in pod["status"].get("containerStatuses", [])}
    check("no container has restarted", lambda: equal({0}, counts))


def signalled() -> set[str]:
    agent.pid.cache_clear()  # containerd may have replaced the daemon's container too.
    history = agent.ask("history")["orphans"]
    return {" ".join(orphan["command"]) for orphan in history if orphan["signal"]}


def containerd_crash() -> None:
    """The shims look like orphans at the best of times. Now what started them fails as well.

    A containerd that starts again can itself end a container, as it does when a shim is slow to
    answer. So survival is checked while containerd is down, and after that only what orphand did.
    """
    pauses = [status_of(pid) for pid in pids_of("/pause")]
    shims = [int(pause["PPid"]) for pause in pauses if pause["Uid"].startswith("1000")]
    kubelet = pids_of("/opt/kubernetes/bin/kubelet")
    output_of("systemctl", "kill", "--kill-who=main", "--signal=KILL", "containerd")
    wait_for(lambda: not pids_of("/usr/bin/containerd"))
    leak_on_node("last")
    soon("a leak after containerd's crash is reaped", lambda: reaped("last"))
    living = set(pids_of("/usr/bin/containerd-shim-runc-v2")) & set(shims)
    check("the six pods' shims live on", lambda: equal((6, 6), (len(shims), len(living))))
    check("so does the kubelet", lambda: equal(kubelet, pids_of("/opt/kubernetes/bin/kubelet")))
    for name in LEFT_ALONE.split():
        check(f"plugin {name} is still alive", lambda: alive(name))

    output_of("systemctl", "start", "containerd")
    leaks = {f"plugin {name}" for name in REAPED.split()}
    soon("the history has signals for the leaks and no others", lambda: equal(leaks, signalled()))
    soon("so has the log", lambda: equal(leaks, set(re.findall('reaping "(.*?)"', agent.log()))))


def has_programs() -> bool:
    return '"tracing"' in output_of("bpftool", "prog", "show", "--json")


def pins() -> list[Path]:
    return [path for path in Path("/sys/fs/bpf/orphand").rglob("*") if path.is_file()]


def removal() -> None:
    check("the daemon's programs are in the kernel", has_programs)
    agent.log()
    agent.release("--set=keepLineage=false")
    agent.wait_until_ready()
    check("keepLineage=false removes the pins", lambda: equal([], pins()))
    agent.log()
    agent.release()
    agent.wait_until_ready()
    check("keepLineage=true brings them back", pins)
    output_of("helm", "uninstall", "--namespace=orphand", "orphand")
    soon("uninstalling leaves no program in the kernel", lambda: not has_programs())
    check("and no folder", lambda: not Path("/sys/fs/bpf/orphand").exists())


def node_without_bpffs() -> None:
    """As kind's nodes are."""
    wait_for(lambda: not api.get("/api/v1/namespaces/orphand/pods")["items"])
    output_of("umount", "--lazy", "/sys/fs/bpf")
    output_of("mount", "-o", "remount,bind,ro", "/sys")
    agent.release("--set=enforce=true")
    agent.wait_until_ready()
    check("with no BPF file system it runs unpinned", lambda: agent.status_is("pinned", False))
    leak("app", "loose")
    soon("and reaps", lambda: reaped("loose"))


atexit.register(agent.log)
run_cases(
    [
        installation,
        confinement,
        dry_run,
        enforcement,
        start_exec_probe,
        failed_cli,
        zombies,
        start_api_outage,
        left_alone,
        manifests,
        exec_probe,
        kubectl_plugin,
        api_outage,
        kubectl_describe,
        replacement,
        node_processes,
        forced_deletion,
        containerd_crash,
        removal,
        *([node_without_bpffs] if os.environ.get("NO_BPFFS") else []),
    ]
)

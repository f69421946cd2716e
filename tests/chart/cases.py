"""Checks of the chart that need more than a search of its text. tools/image/lint-chart runs them."""

import json
import re
import tempfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from checks import Json, check, equal, output_of, run_cases

CHART = Path("deploy/helm/orphand")
NODES = {"name": "nodes", "kind": "Node", "namespaced": False, "verbs": ["get", "list"]}


class Cluster(BaseHTTPRequestHandler):
    """As much of an API server as Helm needs to look up nodes."""

    runtimes: list[str] = []

    def do_GET(self) -> None:
        nodes = [{"status": {"nodeInfo": {"containerRuntimeVersion": r}}} for r in self.runtimes]
        replies: dict[str, Json] = {
            "/version": {"major": "1", "minor": "34", "gitVersion": "v1.34.0"},
            "/api/v1": {"kind": "APIResourceList", "groupVersion": "v1", "resources": [NODES]},
            "/api/v1/nodes": {"kind": "NodeList", "apiVersion": "v1", "items": nodes},
        }
        reply = replies.get(self.path.partition("?")[0])
        self.send_response(200 if reply else 404)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


def render(*options: str) -> str:
    return output_of("tools/image/helm", "template", "t", CHART, "--kube-version=1.34.0", *options)


def seccomp() -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), Cluster)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    online = ["--dry-run=server", "--kubeconfig=/dev/null"]
    online.append(f"--kube-apiserver=http://127.0.0.1:{server.server_port}")

    def profiles(runtimes: str, *options: str) -> list[str]:
        Cluster.runtimes = runtimes.split()
        text = render(*online, "--set=keepLineage=false", *options)
        return re.findall(r"seccompProfile:\s+type: (\w+)", text)

    for runtimes, wanted in [
        ("containerd://1.7.30 cri-o://1.31.0 cri-o://1.100.0", "RuntimeDefault"),
        ("containerd://1.7.30 cri-o://1.30.4", "Unconfined"),
        ("cri-o://1.25.4-4.1.rhaos4.12.gitb9319a2.el8", "Unconfined"),
    ]:
        check(f"{wanted} on {runtimes}", lambda: equal([wanted] * 2, profiles(runtimes)))
    chosen = profiles("cri-o://1.30.4", "--set=seccompProfile.type=RuntimeDefault")
    check("a profile that was asked for stays", lambda: equal(["RuntimeDefault"] * 2, chosen))


def promtool_accepts(rules: str) -> str:
    with tempfile.NamedTemporaryFile("w") as file:
        print(rules, file=file, flush=True)
        return output_of("promtool", "check", "rules", file.name)


def monitoring() -> None:
    tests = "tests/chart/alerts_test.yaml"
    check("the alerts' unit tests", lambda: output_of("promtool", "test", "rules", tests))
    alerts = (CHART / "files/alerts.yaml").read_text()
    names = set(re.findall(r"alert: (\w+)", alerts))
    tested = set(re.findall(r"alertname: (\w+)", Path(tests).read_text()))
    check("every alert has one", lambda: equal(names, tested))
    spec = render("--set=prometheusRule.enabled=true").rpartition("\nspec:\n")[2]
    check("the PrometheusRule has all", lambda: f" {len(names)} rules" in promtool_accepts(spec))

    text = render("--set=grafanaDashboard.enabled=true", "--show-only=templates/monitoring.yaml")
    panels = json.loads(text.partition("orphand.json: |")[2])["panels"]
    queries = [target["expr"] for panel in panels for target in panel["targets"]]
    rules = [{"record": "query", "expr": re.sub(r"\$__\w+", "5m", query)} for query in queries]
    group = json.dumps({"groups": [{"name": "dashboard", "rules": rules}]})
    check("the dashboard's queries parse", lambda: promtool_accepts(group))

    used = set(re.findall(r"orphand_(\w+?)(?:_bucket)?\b", alerts + " ".join(queries)))
    source = "".join(path.read_text() for path in Path("src/telemetry").glob("*.cpp"))
    check("the metrics exist", lambda: equal([], [m for m in used if f'{m}"' not in source]))


run_cases([seccomp, monitoring])

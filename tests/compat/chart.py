"""Every value in the schema of the release's chart still has its effect. This needs no daemon."""

import json
from collections.abc import Iterator
from pathlib import Path

from checks import Json, Unmet, check, output_of, run_cases

from .compare import includes
from .versions import RELEASE

CHART = Path("deploy/helm/orphand")
TERM = {"matchExpressions": [{"key": "gpu", "operator": "Exists"}]}
AFFINITY = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [TERM]}}
# For the values whose type alone does not give one that is valid.
SAMPLES: dict[str, Json] = {
    "affinity": {"nodeAffinity": AFFINITY},
    "appArmorProfile.type": "RuntimeDefault",
    "image.digest": "sha256:" + "a" * 64,
    "imagePullSecrets": [{"name": "registry"}],
    "maxUnavailable": "33%",
    "metrics.port": 9999,
    "podMonitor.interval": "5m",
    "resources.limits": {"memory": "1Gi"},
    "resources.requests": {"cpu": "2"},
    "stateDir": "/data/orphand",
    "tolerations": [{"key": "gpu", "operator": "Exists"}],
}
BY_TYPE: dict[str, list[Json]] = {
    "array": [["sample"]],
    "boolean": [True, False],
    "object": [{"sample": "value"}],
    "string": ["sample"],
}
# What other values must be for some to have any effect.
COMPANIONS = {
    "podMonitor.": "podMonitor.enabled=true",
    "prometheusRule.": "prometheusRule.enabled=true",
    "grafanaDashboard.": "grafanaDashboard.enabled=true",
    "appArmorProfile.": "appArmorProfile.type=Localhost,appArmorProfile.localhostProfile=mine",
    "seccompProfile.": "seccompProfile.type=Localhost,seccompProfile.localhostProfile=mine",
}


def settings(schema: Json, node: Json, prefix: str = "") -> Iterator[tuple[str, list[Json]]]:
    for key, entry in node["properties"].items():
        name = prefix + key
        entry = entry.get("allOf", [entry])[0]
        if "$ref" in entry:
            entry = schema["definitions"][entry["$ref"].rpartition("/")[2]]
        if "properties" in entry:
            yield from settings(schema, entry, f"{name}.")
        elif name in SAMPLES:
            yield name, [SAMPLES[name]]
        elif name != "global":  # Helm's own.
            yield name, entry.get("enum") or BY_TYPE[entry["type"]]


def render(chart: Path, *options: str) -> set[str]:
    command = ["tools/image/helm", "template", "orphand", str(chart), "--kube-version=1.34.0"]
    return {line.strip() for line in output_of(*command, *options).splitlines()}


def option_for(name: str, value: Json) -> str:
    if isinstance(value, (list, dict)):
        return f"--set-json={name}={json.dumps(value)}"
    return f"--set={name}={value if isinstance(value, str) else json.dumps(value)}"


def has_its_effect(name: str, values: list[Json]) -> bool:
    """The lines that a value adds to the release's manifests, or takes from them, still are."""
    base = [f"--set={more}" for prefix, more in COMPANIONS.items() if name.startswith(prefix)]
    old_base, has_effect = render(RELEASE / CHART, *base), False
    for value in values:
        setting = option_for(name, value)
        old, new = render(RELEASE / CHART, *base, setting), render(CHART, *base, setting)
        has_effect |= old != old_base
        if old - old_base:
            includes(old - old_base, new)
        if kept := (old_base - old) & new:
            raise Unmet(f"{setting} no longer removes {kept}")
    if not has_effect:
        raise Unmet("the sample has no effect on the release, so it proves nothing")
    return True


def chart_values() -> None:
    schema = json.loads((RELEASE / CHART / "values.schema.json").read_text())
    for name, values in settings(schema, schema):
        check(f"the chart's {name}", lambda: has_its_effect(name, values))
    for file in CHART / "values.yaml", Path("tests/vm/k8s/values-all.yaml"):
        check(f"the release's {file}", lambda: render(CHART, f"--values={RELEASE / file}"))


run_cases([chart_values])

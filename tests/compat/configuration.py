"""The release's keys and the daemon's flags are accepted, and mean what they meant."""

import json
from pathlib import Path

from checks import Json, check, equal, output_of, run

from .compare import keeps_values
from .versions import NEW, OLD, RELEASE, ask, daemon, documented, forget_everything, options_in, quoted

# A value other than the default for each key. A key of the release that has none fails the test.
SETTINGS: dict[str, Json] = {
    "policy": "careful",
    "dry_run": True,
    "linger": "1.5s",
    "wind_down": "2 min",
    "patience": "2h",
    "grace": "1h30m",
    "signal": "hup",
    "splay": "500ms",
    "stale_after": "7d",
    "max_reaps_per_minute": 7,
    "max_processes": 4096,
    "disable_rules": ["editors", "databases"],
    "history_max_bytes": "2M",
    "record_arguments": False,
    "notify": False,
    "metrics_listen": "127.0.0.1:9753",
    "docker_socket": "/run/work/no-engine.sock",
    "kubernetes_node": "node-1",
    "scope": "pods",
    "exclude_namespaces": ["kube-*", "team-[ab]"],
    "kubernetes_events": False,
}
RULE_SETTINGS = SETTINGS | {
    "name": "mine",
    "reason": "It is an example.",
    "root": ["make *", "ninja"],
    "process": "server --port ?",
    "root_program": "make",
    "program": "server",
    "user": 1000,
    "group": "root",
    "cgroup": "*/ci.service",
    "namespace": "ci",
    "pod": "runner-*",
    "container": "main",
    "execed": True,
    "inherited_stdout": False,
    "action": "report",
    "on": "any-exit",
    "ignore_marks": ["nohup", "serving"],
    "thorough": False,
    "watch_children": False,
    "max_age": "3h",
    "containers": "remove",
}
PATHS = {"--config": "empty.toml", "--state-dir": "s", "--socket": "c", "--pin-dir": "p"}


def toml(values: dict[str, Json]) -> str:
    return "".join(f"{key} = {json.dumps(value)}\n" for key, value in values.items())


def keys_under(heading: str) -> list[str]:
    return [key for row in documented("configuration.md", heading) for key in quoted(row[0])]


def in_force(version: Path, config: str, flags: list[str]) -> Json:
    """The configuration as the daemon understood it. The built-in rules are free to change."""
    forget_everything()  # Or an earlier case's dry run would go on.
    with daemon(version, *flags, config=config):
        found = ask("config")["config"]
    return found | {"rules": [rule for rule in found["rules"] if not rule["builtin"]]}


def means_the_same(name: str, config: str, flags: list[str] | None = None) -> None:
    old = in_force(OLD, config, flags or [])
    check(name, lambda: keeps_values(old, in_force(NEW, config, flags or [])))


def keys() -> None:
    means_the_same("the defaults", "")
    means_the_same("the packaged file", (RELEASE / "deploy/orphand.toml").read_text())
    top = toml({key: SETTINGS[key] for key in keys_under("Top-level keys")})
    rule_keys = keys_under("Keys that match") + keys_under("Keys that act")
    rule = {key: RULE_SETTINGS[key] for key in rule_keys}
    # No one rule may have all the keys.
    aged = {"max_age": rule.pop("max_age"), "program": "a", "user": "root"}
    removing = {"containers": rule.pop("containers"), "root": "a", "on": "signal"}
    marks = {"ignore_marks": rule.pop("ignore_marks"), "root": "c", "on": "failure"}
    others: list[Json] = [{"program": "b", "action": "keep"}, marks]
    rules = "".join(f"[[rule]]\n{toml(one)}" for one in [rule, aged, removing, *others])
    means_the_same("every key", top + rules)
    page = (RELEASE / "docs/configuration.md").read_text()
    means_the_same("the manual's examples", page.split("```toml\n")[-1].split("```")[0])
    with daemon(OLD, config=top + rules):
        printed = ask("config")["toml"]
    means_the_same("what the release's `orphanctl config` prints", printed)
    with daemon(OLD):
        names = [rule["name"] for rule in ask("config")["config"]["rules"]]
    means_the_same("each built-in rule can be disabled", toml({"disable_rules": names}))


def daemon_flags() -> None:
    Path("empty.toml").touch()
    setting_all = []
    for option in options_in(output_of(OLD / "orphand", "--help")):
        long = next(name for name in option.spellings if name.startswith("--"))
        setting = SETTINGS.get(long[2:].replace("-", "_"))
        value = ",".join(setting) if isinstance(setting, list) else str(setting or PATHS.get(long))
        if setting is not None:
            setting_all += [long, value] if option.value else [option.spellings[not setting]]
        for spelling in option.spellings:
            words = [spelling, value] if option.value else [spelling]
            words += [] if long in ("--check-config", "--unpin") else ["--check-config"]
            check(f"orphand {' '.join(words)}", lambda: exits(0, words))
    means_the_same("every flag sets its key", "", setting_all)


def exits(status: int, words: list[str]) -> bool:
    statuses = [run(version / "orphand", *words).returncode for version in (OLD, NEW)]
    return equal([status, status], statuses)


def daemon_failures() -> None:
    Path("bad.toml").write_text('lingre = "1s"\n')
    for status, words in [
        (1, "--config bad.toml"),
        (1, "--config missing.toml"),
        (2, "--no-such-flag"),
        (2, "--linger soon"),
    ]:
        check(
            f"orphand {words} exits {status}",
            lambda: exits(status, ["--check-config", *words.split()]),
        )


CASES = [keys, daemon_flags, daemon_failures]

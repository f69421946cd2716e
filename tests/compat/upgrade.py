"""What each release's daemon stored opens whole in this version."""

import json
import time
from pathlib import Path

from checks import Condition, Json, any_has, check, equal, output_of, wait_for

from .compare import keeps_values
from .processes import Family, outlast_canary
from .versions import FIRST, LOG, NEW, OLD, SHORT_TIMES, STATE, ask, daemon, forget_everything


def soon(name: str, condition: Condition) -> None:
    check(name, condition, within=30)


def pinned_table(old: Path) -> None:
    forget_everything()
    for name in "change", "changed", "fork", "heir.pid":
        Path(name).unlink(missing_ok=True)
    with daemon(old):
        kept, unkept = Family(), Family()
        output_of(old / "orphanctl", "keep", str(kept.pid))
        declared = Family("setsid", 0, under=(f"{old}/orphanctl", "run", "--"))
        undeclared = Family("setsid", 0)
        judged = Family("ignore HUP ready until change default HUP write changed yes").end()
        wait_for(lambda: judged.is_listed("spared", "nohup"), 60)
        later = Family()
        # Its child is forked by the new programs, from a record that the old ones made.
        heir = Family("ready until fork child [ as heir idle ] await heir exit 1")
        output_of(old / "orphanctl", "keep", str(heir.pid))

    Path("change").touch()  # Only the stored verdict spares it now.
    wait_for(Path("changed").exists, 60)
    for family in kept, unkept, declared, undeclared:
        family.end()
    between, detached = Family().end(), Family("setsid").end()

    with daemon(NEW):
        soon("a leak between the two daemons is reaped", between.is_reaped)
        soon("a child from before is reaped", unkept.is_reaped)
        soon("what `run` left is reaped", lambda: declared.is_reaped("everything"))
        soon("the release's lineage serves a later failure", later.end().is_reaped)
        Path("fork").touch()
        wait_for(lambda: Path("heir.pid").read_text(), 60)
        heir.end().pid = int(Path("heir.pid").read_text())
        outlast_canary()
        check("a detached child is spared", lambda: detached.is_listed("spared", "own-session"))
        check("a `keep` holds", lambda: kept.is_listed("spared", "opt-out"))
        soon("also for what is forked later", lambda: heir.is_listed("spared", "opt-out"))
        check("a verdict holds", lambda: judged.is_listed("spared", "nohup"))
        check(
            "without `run`, a successful root's child is spared",
            lambda: undeclared.is_listed("spared", "root-succeeded"),
        )
        check("the pins are in use", lambda: equal(True, ask("status")["pinned"]))
        warnings = [line for line in LOG.read_text().splitlines() if "warning" in line]
        check("there is no warning", lambda: equal([], warnings))


def interrupted_reap(old: Path) -> None:
    forget_everything()
    Path("events").unlink(missing_ok=True)
    with daemon(old, "--grace=1h"):
        victim, job = Family("trap TERM").end(), Family("trap TERM setsid").end()
        wait_for(lambda: Path("events").read_text(), 60)
    with daemon(NEW):
        soon("a reap that the release began is finished", victim.is_reaped)
        soon("its twin is spared", lambda: job.is_listed("spared", "own-session"))
        signals = Path("events").read_text()
        check("with no second SIGTERM", lambda: equal(f"{victim.name} SIGTERM\n", signals))


def history(old: Path) -> None:
    forget_everything()
    small_files = SHORT_TIMES + 'history_max_bytes = "32K"\n'
    with daemon(old, config=small_files):
        for steps in ["", "ignore TERM", "", "", ""]:
            wait_for(Family(steps).end().is_reaped, 60)
        wait_for(lambda: list(STATE.glob("*.gz")), 60)
    with daemon(old, "--dry-run", config=small_files):
        reported = Family().end()
        wait_for(lambda: reported.is_listed("would-reap", "dry-run"), 60)
        wait_for(lambda: equal(6, len(ask("history")["orphans"])), 60)
        before = ask("history")["orphans"]
    with daemon(NEW, "--no-dry-run"):
        check("the history is whole", lambda: keeps_values(before, ask("history")["orphans"]))
        outlast_canary()
        shown = json.loads(output_of(NEW / "orphanctl", "history", "--json"))["orphans"]
        check("new records follow the old", lambda: keeps_values(before, shown[:-1]))
        check("the dry run's backlog is left alone", reported.alive)


def pause(old: Path) -> None:
    for length in map(str.split, ["1h", ""]):
        forget_everything()
        with daemon(old):
            output_of(old / "orphanctl", "pause", *length)
            before = ask("status")
        during = Family().end()
        with daemon(NEW):
            now = ask("status")
            name = f"a pause of {length[0] if length else 'no end'}"
            check(f"{name} holds", lambda: equal("paused", now["mode"]))
            ends = [status["paused_until"] for status in (before, now)]
            check("it ends when it would have", lambda: equal(*ends))
            soon("a leak is only reported", lambda: during.is_listed("would-reap", "paused"))
            output_of(NEW / "orphanctl", "resume")
            soon("after `resume`, one is reaped", Family().end().is_reaped)


def records_come_and_go(old: Path) -> None:
    """Both versions' programs run for a while, and neither may count a fork or an exit twice."""
    forget_everything()
    with daemon(old):
        before = ask("status")["map"]["entries"]
        families = [Family("repeat 10 [ child [ until leave ] ]") for _ in range(5)]
        Path("busy").touch()
        churn = Family("ready while busy [ repeat 20 [ child [ child [ ] ] ] wait ]")
    with daemon(NEW):
        Path("leave").touch()
        Path("busy").unlink()
        for family in *families, churn:
            wait_for(family.end().is_reaped, 60)
        soon("every record goes with its process", lambda: ask("status")["map"]["entries"] <= before)
        check("no event is lost", lambda: equal({0}, set(ask("status")["lost"].values())))
    Path("leave").unlink()


def watches() -> None:
    forget_everything()
    long_patience = SHORT_TIMES + 'patience = "1h"\n'
    with daemon(OLD, config=long_patience):
        Path("working").touch()
        worker = Family("create out ready while working [ send ]").end()
        server = Family("listen 8001").end()
        wait_for(lambda: any_has(worker.findings("list"), {"activity": "working"}), 60)
        time.sleep(2)  # So that the looks have seen it work for some time.
    Path("working").unlink()
    rule = f'[[rule]]\nprogram = "{server.name}"\npatience = "1s"\n'
    with daemon(NEW, config=long_patience + 'stale_after = "1s"\n' + rule):
        soon("a watch goes on, past stale_after", server.is_reaped)
        soon(
            "what it had seen of a job's work is known",
            lambda: "after working for" in worker.findings("list")[0]["evidence"],
        )


def replayed(version: Path, rule: str) -> Json:
    Path("trial.toml").write_text(f"{SHORT_TIMES}dry_run = false\n{rule}")
    return json.loads(output_of(version / "orphanctl", "replay", "--json", "--config=trial.toml"))


def evidence_and_outcomes() -> None:
    forget_everything()
    with daemon(OLD):
        reaped, spared = Family().end(), Family("setsid").end()
        wait_for(lambda: reaped.is_reaped() and spared.is_listed("spared", "own-session"), 60)
        rule = f'[[rule]]\nprogram = "{reaped.name}"\naction = "keep"\n'
        wait_for(lambda: replayed(OLD, rule)["orphans"], 60)
    with daemon(OLD, "--dry-run"):
        running, ended = Family().end(), Family("ready until done exit 0").end()
        wait_for(lambda: ended.is_listed("would-reap", "dry-run"), 60)
        Path("done").touch()
        wait_for(lambda: any_has(ended.findings("history"), {"outcome": "ended"}), 60)
        wait_for(lambda: any_has(running.findings("history"), {"outcome": "running"}), 60)
        before = ask("history", all=True)["orphans"]
        verdicts = [replayed(OLD, text) for text in ("", rule)]
    with daemon(NEW, "--dry-run"):
        after = ask("history", all=True)["orphans"]
        check("outcomes and spared orphans are whole", lambda: keeps_values(before, after))
        for text, old in zip(("", rule), verdicts):
            check(
                f"stored evidence is replayed to the same {len(old['orphans'])} changes",
                lambda: keeps_values(old, replayed(NEW, text), but=["evidence"]),
            )


def from_release(version: Path) -> None:
    for case in pinned_table, records_come_and_go, interrupted_reap, history, pause:
        print(case.__name__, flush=True)
        case(version)


def from_the_first_release() -> None:
    from_release(FIRST)


def from_the_last_release() -> None:
    from_release(OLD)


CASES = [from_the_first_release, from_the_last_release, watches, evidence_and_outcomes]

"""What the release's daemon stored opens whole in this version."""

import json
from pathlib import Path

from checks import Condition, check, equal, output_of, wait_for

from .compare import keeps_values
from .processes import Family, outlast_canary
from .versions import LOG, NEW, OLD, SHORT_TIMES, STATE, ask, daemon, forget_everything


def soon(name: str, condition: Condition) -> None:
    check(name, condition, within=30)


def pinned_table() -> None:
    forget_everything()
    with daemon(OLD):
        kept, unkept = Family(), Family()
        output_of(OLD / "orphanctl", "keep", str(kept.pid))
        declared = Family("setsid", 0, under=(f"{OLD}/orphanctl", "run", "--"))
        undeclared = Family("setsid", 0)
        judged = Family("ignore HUP ready until change default HUP write changed yes").end()
        wait_for(lambda: judged.is_listed("spared", "nohup"), 60)
        later = Family()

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
        outlast_canary()
        check("a detached child is spared", lambda: detached.is_listed("spared", "own-session"))
        check("a `keep` holds", lambda: kept.is_listed("spared", "opt-out"))
        check("a verdict holds", lambda: judged.is_listed("spared", "nohup"))
        check(
            "without `run`, a successful root's child is spared",
            lambda: undeclared.is_listed("spared", "root-succeeded"),
        )
        check("the pins are in use", lambda: equal(True, ask("status")["pinned"]))
        warnings = [line for line in LOG.read_text().splitlines() if "warning" in line]
        check("there is no warning", lambda: equal([], warnings))


def interrupted_reap() -> None:
    forget_everything()
    with daemon(OLD, "--grace=1h"):
        victim, job = Family("trap TERM").end(), Family("trap TERM setsid").end()
        wait_for(lambda: Path("events").read_text(), 60)
    with daemon(NEW):
        soon("a reap that the release began is finished", victim.is_reaped)
        check("its twin is spared", lambda: job.is_listed("spared", "own-session"))
        signals = Path("events").read_text()
        check("with no second SIGTERM", lambda: equal(f"{victim.name} SIGTERM\n", signals))


def history() -> None:
    forget_everything()
    small_files = SHORT_TIMES + 'history_max_bytes = "32K"\n'
    with daemon(OLD, config=small_files):
        for steps in ["", "ignore TERM", "", "", ""]:
            wait_for(Family(steps).end().is_reaped, 60)
        wait_for(lambda: list(STATE.glob("*.gz")), 60)
    with daemon(OLD, "--dry-run", config=small_files):
        reported = Family().end()
        wait_for(lambda: reported.is_listed("would-reap", "dry-run"), 60)
        wait_for(lambda: equal(6, len(ask("history")["orphans"])), 60)
        before = ask("history")["orphans"]
    with daemon(NEW):
        check("the history is whole", lambda: keeps_values(before, ask("history")["orphans"]))
        outlast_canary()
        shown = json.loads(output_of(OLD / "orphanctl", "history", "--json"))["orphans"]
        check("new records follow the old", lambda: keeps_values(before, shown[:-1]))
        check("the dry run's backlog is left alone", reported.alive)


def pause() -> None:
    for length in map(str.split, ["1h", ""]):
        forget_everything()
        with daemon(OLD):
            output_of(OLD / "orphanctl", "pause", *length)
            before = ask("status")
        during = Family().end()
        with daemon(NEW):
            now = ask("status")
            name = f"a pause of {length[0] if length else 'no end'}"
            check(f"{name} holds", lambda: equal("paused", now["mode"]))
            ends = [status["paused_until"] for status in (before, now)]
            check("it ends when it would have", lambda: equal(*ends))
            soon("a leak is only reported", lambda: during.is_listed("would-reap", "paused"))
            output_of(OLD / "orphanctl", "resume")
            soon("after `resume`, one is reaped", Family().end().is_reaped)


CASES = [pinned_table, interrupted_reap, history, pause]

"""Command lines for every command, option and listed value in the help of the release's clients."""

import re
from collections.abc import Iterator

from checks import output_of

from .versions import OLD, SOCKET, choices_in, options_in

# By the name that the help gives to the value. {live} stands for a new process each time.
VALUES = {
    "COUNT": "2",
    "DIR": ".",
    "DURATION": "1h",
    "FILE": "orphand.toml",
    "GLOB": "*",
    "NAME": "node-1",
    "PATH": SOCKET,
    "PATTERN": "child",
    "TEXT": "any",
    "UINT:INT": "2",
    "USER": "root",
}
VALUES_BY_OPTION = {"--report": "report.json", "--state-dir": "state"}
OPERANDS = {
    "why": ["{spared}", "{reaped}", ":8000"],
    "tree": ["", "{spared}"],
    "keep": ["{live}"],
    "unkeep": ["{kept}"],
    "reap": ["{live}"],
    "run": ["-- true"],
    "pause": ["", "1h"],
}
# What a command is given besides, unless the line already has one of these flags. With no terminal
# nobody can be asked, and `clean` is to leave the scene as it is.
CONSENT = {"-y --yes -n --dry-run": "--yes"}
NEEDS = {
    "reap": CONSENT,
    "clean": CONSENT | {"--older-than": "--older-than 1h"},
    "replay": {"--config": "--config orphand.toml"},
}
FAILURES = [
    "orphanctl",
    "orphanctl no-such-command",
    "orphanctl list --no-such-flag",
    "orphanctl list --sort no-such-key",
    "orphanctl why",
    "orphanctl why 4000000",
    "orphanctl why :1",
    "orphanctl why no-such-container",
    "orphanctl keep 4000000",
    "orphanctl reap --yes 1",
    "orphanctl pause soon",
    "orphanctl status --socket absent",
    "orphanctl run -- false",
    "orphanctl run -- no-such-program",
    "orphanctl run -- /etc/passwd",
    "orphanctl doctor --config missing.toml",
    "kubectl-orphans no-such-command",
    "kubectl-orphans list --node absent",
]


def uses_of_options(help_text: str) -> Iterator[str]:
    for option in options_in(help_text):
        values = option.choices or [VALUES[option.value] if option.value else ""]
        if option.spellings[-1] in VALUES_BY_OPTION:
            values = [VALUES_BY_OPTION[option.spellings[-1]]]
        for spelling in option.spellings:
            companion = " --watch" if spelling == "--interval" else ""
            yield from (f"{spelling} {value}{companion}" for value in values)


def command_lines(program: str) -> Iterator[str]:
    overview = output_of(OLD / program, "--help")
    yield from (f"{program} {flag}" for flag in re.findall(r"-h\b|-V\b|--help|--version", overview))
    commands = re.split(r"\n(?:Commands|Subcommands):\n", overview)[1].split("\n\n")[0]
    for command in (line.split()[0] for line in commands.splitlines()):
        help_text = output_of(OLD / program, command, "--help")
        shells = re.search(r"^  SHELL .*", help_text, re.M)
        operands = choices_in(shells[0]) if shells else OPERANDS.get(command, [""])
        needs = NEEDS.get(command, {})
        for operand in operands:
            yield f"{program} {command} {' '.join(needs.values())} {operand}"
        for use in uses_of_options(help_text):
            flag = use.split()[0]
            rest = " ".join(words for flags, words in needs.items() if flag not in flags.split())
            yield f"{program} {command} {use} {rest} {operands[0]}"
            if flag not in ("--json", "-h", "--help") and "--json" in help_text:
                yield f"{program} {command} --json {use} {rest} {operands[0]}"


def every_command_line() -> list[str]:
    lines = [*command_lines("orphanctl"), *command_lines("kubectl-orphans"), *FAILURES]
    return list(dict.fromkeys(" ".join(line.split()) for line in lines))

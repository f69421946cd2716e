"""The tests that need a daemon. tests/compat/run starts this."""

import sys

from checks import run_cases

from . import configuration, interface, upgrade

GROUPS = {
    "configuration": configuration.CASES,
    "interface": interface.CASES,
    "upgrade": upgrade.CASES,
}
run_cases(case for name in sys.argv[1:] or GROUPS for case in GROUPS[name])

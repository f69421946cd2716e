"""The tests that need a daemon. tests/compat/run starts this."""

from checks import run_cases

from . import configuration, interface, upgrade

run_cases(configuration.CASES + interface.CASES + upgrade.CASES)

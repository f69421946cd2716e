"""Holds this version to the promises of the releases. See docs/testing.md."""

"""Holds this version to the promises of the first release. See docs/testing.md."""

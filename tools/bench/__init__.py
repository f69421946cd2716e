"""The benchmarks behind `make bench`. See docs/performance.md."""

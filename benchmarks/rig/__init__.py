"""Real masters and workers under real faults, for the benchmarks and the tests."""

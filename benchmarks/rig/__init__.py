"""What the benchmarks share: timing, other tools, reference pairs and made-up genomes."""

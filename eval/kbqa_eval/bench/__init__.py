"""Speed benchmarks. Each returns its measurements, with every ratio taken within one run."""

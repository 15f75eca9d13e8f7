"""Speed measurements. Run `python -m benchmarks` from a checkout."""

"""tinygrad_edu beside its peers. Run `python -m benchmarks` in the checkout."""

"""Commands that measure Surefoot. Run each from the repository root with `python -m benchmarks.NAME`."""

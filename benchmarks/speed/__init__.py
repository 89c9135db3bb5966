"""The speed benchmarks. `python -m benchmarks.speed --help` lists them; docs/speed.md gives the method."""

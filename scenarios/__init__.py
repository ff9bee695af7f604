"""The benchmarks, the harness that runs them, and the `skyloop` command."""

SCENARIOS = ("forest_trail", "field_road")

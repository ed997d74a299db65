"""A study as numbers: metrics, the report, maps and separability."""

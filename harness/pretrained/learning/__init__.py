"""Regressions and small networks whose weights are plain data."""

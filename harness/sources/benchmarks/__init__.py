"""Benchmarks that a manifest describes: pinned sources of files, and layouts that map the files to targets."""

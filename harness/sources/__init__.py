"""Data set sources, which locate the files of each target."""

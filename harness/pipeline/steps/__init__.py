"""The cached steps of a run: a module per stage."""

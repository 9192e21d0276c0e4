"""The parts of `qdistance_plus`."""

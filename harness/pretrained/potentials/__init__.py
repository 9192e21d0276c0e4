"""Statistical potentials."""

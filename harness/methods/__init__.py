"""QA methods, which compute global and per-residue estimates for a pool of models."""

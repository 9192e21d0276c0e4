"""Distances from ESM-2 embeddings."""

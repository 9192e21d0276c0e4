"""Reference models folded from predicted distances."""

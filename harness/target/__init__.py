"""One target: loading its files, selecting the reference of each model, and building the pool for a method."""

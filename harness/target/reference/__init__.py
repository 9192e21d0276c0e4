"""Reference selection: which chains of a native each model is scored against, and how they are paired."""

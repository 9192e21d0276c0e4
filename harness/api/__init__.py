"""The Python interface, which the file commands also use."""

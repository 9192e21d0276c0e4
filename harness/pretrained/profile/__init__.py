"""Secondary structure and burial predicted from the sequence."""

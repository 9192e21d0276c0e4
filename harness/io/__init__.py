"""File formats, conversion of other libraries' structures, and overwrite protection for outputs."""

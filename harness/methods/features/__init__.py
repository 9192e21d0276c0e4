"""The feature groups that methods can request."""

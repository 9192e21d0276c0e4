"""Reading what earlier releases stored. Their files are never changed."""

"""Proteins as arrays: chemistry, chains, residue matching, pools and distograms. No I/O."""

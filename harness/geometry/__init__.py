"""Compiled kernels that compare structures."""

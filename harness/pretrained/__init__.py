"""Pretrained networks and statistical tables that methods use, with their training code."""

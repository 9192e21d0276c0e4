"""Importing users' tables of labels, predictions and features."""

"""Fits the default family."""

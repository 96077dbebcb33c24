"""Decides whether a candidate should replace the active model."""

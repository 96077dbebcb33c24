"""Builders of the packaged tables. `python -m training.tables` runs them all."""

"""Canonical text, features, the default model and the versions that wrap any model."""

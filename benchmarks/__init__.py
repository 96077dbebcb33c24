"""Measurements of accuracy, robustness and speed."""

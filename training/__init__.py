"""Labelled data, its splits, fitting and evaluation."""

"""Attacks on a model, retraining on what got through, and the gate that judges the result."""

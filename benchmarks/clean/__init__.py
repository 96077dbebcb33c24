"""The tables of the accuracy benchmark."""

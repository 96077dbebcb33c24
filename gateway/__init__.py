"""What runs while mail flows."""

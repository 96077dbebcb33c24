"""The ways to change one word. Each takes a word in lower case and offers replacements."""

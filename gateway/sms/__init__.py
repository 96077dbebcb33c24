"""Texts that arrive by webhook, and their way on to a webhook or a mailbox."""

"""The SMTP door: a proxy that answers for a message only once the next hop or the hold has it."""

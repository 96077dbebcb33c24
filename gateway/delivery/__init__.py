"""Getting a message to its next hop, now or from the hold."""

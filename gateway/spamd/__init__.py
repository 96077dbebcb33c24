"""The spamd door, for spamc and Exim."""

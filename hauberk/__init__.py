"""The admin's side: command line, console and API."""

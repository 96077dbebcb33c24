"""What an admin looks at and does, once for the console, the API and the command line.

Functions block unless they are async. Those that change something take an Actor, for the audit log.
"""

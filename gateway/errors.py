"""The error that the command line, the console and the API show to an admin as it stands."""


class HauberkError(Exception):
    """A mistake that the admin can fix. The text names the cause and, if there is one, the cure."""

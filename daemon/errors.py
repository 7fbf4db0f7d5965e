"""Errors that a command shows as a message, without a traceback."""


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the remedy."""

    exit_code = 1


class UsageError(UserError):
    """A wrong call: nothing was done."""

    exit_code = 2

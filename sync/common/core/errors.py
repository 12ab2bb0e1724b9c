"""Failures that are told to the user."""


class FleetuiError(Exception):
    """An expected failure. Its text is one line for the user: the cause, then the fix."""


class Refused(FleetuiError):
    """A request that is wrong as asked. Nothing was changed."""


class NotFound(Refused):
    """A request for something that fleetui does not know."""


class NeedsConfirmation(Refused):
    """The request is sound, but does so much that it must be confirmed."""

"""Exceptions whose messages are shown to the user."""

URL_ADVICE = "Check its syntax, and percent-encode special characters in its password."


class SetupError(Exception):
    """A command cannot start because of invalid settings, models or training data."""


class MediaError(Exception):
    """A file cannot be analysed. `code` is one of the stable error codes in docs/api.md."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class StorageError(Exception):
    """The object store failed. The file itself may be valid, so the operation is retried."""

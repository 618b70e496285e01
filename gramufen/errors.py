"""The errors that are the user's to fix. Their messages are written to be shown as they are."""

from pathlib import Path


class InputError(ValueError):
    """A post, photo, table or setting that cannot be used."""


class CheckpointError(ValueError):
    """A checkpoint, backbone or archive that cannot be found or loaded."""

    def __init__(self, message: str, path: Path | None = None) -> None:
        super().__init__(message)
        self.path = path

    @property
    def public_message(self) -> str:
        """The message without the parent directories of `path`, for a server's users."""
        return str(self).replace(str(self.path), self.path.name) if self.path else str(self)

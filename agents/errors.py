"""The errors that babycoder raises on purpose. Each message names a cause and, where it can, a fix."""

import errno


class BabycoderError(Exception):
    """Base of every error in the public API."""


class UsageError(BabycoderError):
    """The caller's mistake: bad arguments, settings or input."""


class ModelRefused(UsageError):
    """The model's server will not take this key, model or request, however often it is asked."""


class PathError(UsageError):
    """A path that is outside the playground or protected."""


class EditError(UsageError):
    """An edit that cannot be applied. The file is untouched."""


class StorageError(BabycoderError):
    """The disk refused a read or a write."""

    @classmethod
    def caused_by(cls, error: Exception, action: str) -> "StorageError":
        full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error)
        if full:
            return cls(
                f"Could not {action}: the disk is full. No file was left half-written. "
                "Free some space, then run `babycoder resume`."
            )
        return cls(f"Could not {action}: {error}.")


class UnusableReply(BabycoderError):
    """The model should be asked again; the message tells it why."""


class PromptTooLong(BabycoderError):
    """The prompt does not fit the model's window."""


class Stopped(BabycoderError):
    """The run cannot go on now, and can be resumed."""


class Busy(Stopped):
    """There is no room for more work now."""


class Interrupted(Stopped):
    """The user ended the run."""

"""What can go wrong in an engine. Every message is written for the caller to read."""

import logging
import traceback

logger = logging.getLogger(__name__)


class EngineError(Exception):
    pass


class InvalidInput(EngineError):
    """The request is at fault. The message names the field and the cause."""


class MissingCapability(EngineError):
    """The request is sound, but the loaded model cannot do what it asks."""


class Busy(EngineError):
    """The queue is full."""

    def __init__(self, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """Seconds until there should be room."""


class Unavailable(EngineError):
    """The engine is loading, has failed, is switched off or is shutting down."""


class InferenceFailed(EngineError):
    """The engine raised while it worked on the request."""


class UnusableOutput(EngineError):
    """The model answered with something that must not be passed on."""


class LoadError(EngineError):
    """A model cannot be fetched, converted or loaded."""


class ModelRefused(LoadError):
    """The hub answered, and will not serve the model."""


def explain(error: BaseException) -> EngineError:
    """The error itself if it was foreseen. Any other is logged, and becomes a failure of the engine."""
    if isinstance(error, EngineError):
        return error
    log_fault(error)
    return InferenceFailed(f"the engine failed with {type(error).__name__}: {error}")


def log_fault(error: BaseException) -> None:
    """A library's message may quote the input, so the log gets only the type and the place."""
    place = "".join(traceback.format_tb(error.__traceback__))
    logger.error("%s was raised at\n%s", type(error).__name__, place)

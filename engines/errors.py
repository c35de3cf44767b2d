"""What can go wrong in an engine. Every message is written for the caller to read."""


class EngineError(Exception):
    pass


class InvalidInput(EngineError):
    """The request is at fault. The message names the field and the cause."""


class MissingCapability(EngineError):
    """The request is sound, but the loaded model cannot do what it asks."""


class Busy(EngineError):
    """The queue is full."""

    def __init__(self, message: str, retry_after: int = 1) -> None:
        super().__init__(message)
        self.retry_after = retry_after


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

"""What an endpoint takes and gives. The OpenAPI document is made of these."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

EndpointT = TypeVar("EndpointT", bound=Callable[..., Any])


@dataclass(frozen=True, kw_only=True)
class Operation:
    """Decorates an endpoint. The bodies are given as types."""

    name: str
    summary: str
    takes: Any = None
    form: Any = None
    """A multipart form that it takes in place of JSON."""
    gives: Any = None
    events: Any = None
    """The data of one server-sent event, if it streams on request."""
    text: bool = False
    """Whether it can answer in plain text."""
    statuses: tuple[int, ...] = (200,)
    """Those that come with its own answer, and not with an error."""

    def __call__(self, endpoint: EndpointT) -> EndpointT:
        vars(endpoint)["operation"] = self
        return endpoint


def operation_of(endpoint: Callable[..., Any]) -> Operation | None:
    return getattr(endpoint.func if isinstance(endpoint, partial) else endpoint, "operation", None)

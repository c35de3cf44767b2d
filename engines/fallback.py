"""Which of a service's models it runs when the hub refuses some of them."""

from collections.abc import Callable
from typing import TypeVar

from engines.errors import ModelRefused
from engines.settings import ServiceSettings
from engines.store import Store

REFUSALS = "refusals"
ResultT = TypeVar("ResultT")


def first_served(
    settings: ServiceSettings, store: Store, attempt: Callable[[str], ResultT], *, large: bool
) -> tuple[str, ResultT, tuple[str, ...]]:
    """The model, what `attempt` made of it, and a note if it is not the first choice.

    Only built-in models give way, and only those have a `small_model`.
    """
    choices = [model for model in (large and settings.cuda_model, settings.model) if model]
    if not settings.small_model:
        return choices[0], attempt(choices[0]), ()
    notes: tuple[str, ...] = ()
    for model in choices:
        if not (refusal := store.recall(REFUSALS, model)):
            try:
                return model, attempt(model), notes
            except ModelRefused as error:
                refusal = store.remember(REFUSALS, model, error.__str__)
        notes = (f"runs its {'small' if model == settings.model else 'usual'} model because {refusal}",)
    return settings.small_model, attempt(settings.small_model), notes

"""The chat engine: turns requests into sequences, and the scheduler's logits into replies."""

import time
from collections.abc import Sequence as Ordered
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from engines.chat.choice import Choice
from engines.chat.dialect import Dialect, Prompt
from engines.chat.grammar import reply_constraint
from engines.chat.model import Logits
from engines.chat.sampling import with_defaults
from engines.chat.scheduler import Scheduler
from engines.chat.sequence import Sequence
from engines.chat.types import ChatEvent, ChatRequest, Usage
from engines.chat.vocabulary import in_short_runs
from engines.engine import Engine, Job
from engines.errors import InvalidInput, MissingCapability, explain

OPENING_CHARACTERS = 500_000  # a prompt that overflows within these is refused without reading the rest


class Moment(NamedTuple):
    seconds: float
    model_seconds: float


@dataclass
class Completion:
    """One request's choices, by the sequence that each is written on."""

    stream: bool
    choices: dict[Sequence, Choice] = field(default_factory=dict)
    prompt_lengths: dict[Sequence, int] = field(default_factory=dict)
    """By the first sequence of each prompt. A forced opening does not count."""
    started: float = field(default_factory=time.monotonic)
    first_token: Moment | None = None

    def usage(self, now: Moment) -> Usage:
        first_token = self.first_token or now  # a grammar may have forced the whole reply
        prompts = self.prompt_lengths.items()
        return Usage(
            prompt_tokens=sum(self.prompt_lengths.values()),
            cached_tokens=sum(min(sequence.cached or 0, length) for sequence, length in prompts),
            completion_tokens=sum(choice.length for choice in self.choices.values()),
            reasoning_tokens=sum(choice.reasoning_length for choice in self.choices.values()),
            first_token_seconds=first_token.seconds - self.started,
            reply_seconds=now.seconds - first_token.seconds,
            model_seconds=now.model_seconds - first_token.model_seconds,
            drafted_tokens=sum(sequence.drafted for sequence in self.choices),
            accepted_tokens=sum(sequence.accepted for sequence in self.choices),
        )


ChatJob = Job[Completion, ChatEvent]


class ChatEngine(Engine[ChatRequest, Completion, ChatEvent]):
    def __init__(
        self,
        dialect: Dialect,
        scheduler: Scheduler,
        capabilities: tuple[str, ...],
        default_sampling: dict[str, float],
        notes: tuple[str, ...] = (),
    ) -> None:
        self.capabilities = capabilities
        self.notes = notes
        self._dialect = dialect
        self._raw_dialect = dialect.raw()
        self._vocabulary = dialect.vocabulary
        self._scheduler = scheduler
        self._default_sampling = default_sampling

    def prepare(self, request: ChatRequest) -> Completion:
        completion = Completion(request.stream)
        self._check(request)
        request = replace(request, sampling=with_defaults(request.sampling, self._default_sampling))
        for text in request.raw_prompts:
            prompt = Prompt(in_short_runs(text), opens_reasoning=False)
            self._add_choices(completion, request, prompt, self._raw_dialect)
        if not request.raw_prompts:
            self._add_choices(completion, request, self._dialect.prompt(request), self._dialect)
        return completion

    def step(self, jobs: Ordered[ChatJob]) -> None:
        unfinished = {}
        for job in jobs:
            for sequence, choice in job.work.choices.items():
                if not choice.finish_reason:
                    unfinished[sequence] = job
        for sequence, logits in self._scheduler.step(list(unfinished)):
            job = unfinished[sequence]
            try:
                self._advance(job, sequence, logits)
            except Exception as error:  # the others have their logits, and must not lose them
                job.fail(explain(error))
                self._scheduler.release(sequence)
        for job in jobs:
            if not job.done:
                self._report(job)

    def release(self, work: Completion) -> None:
        for sequence in work.choices:
            self._scheduler.release(sequence)

    def warm_up(self) -> None:
        self._scheduler.warm_up(self._vocabulary.encode_prompt("Hello"))

    def _add_choices(
        self, completion: Completion, request: ChatRequest, prompt: Prompt, dialect: Dialect
    ) -> None:
        tokens = self._tokens(prompt.text, "prompt" if request.raw_prompts else "messages")
        room = self._scheduler.context - len(tokens)
        limit = min(room, request.max_tokens or room)
        constraint = reply_constraint(request, prompt, dialect)
        history = dialect.history_length(tokens)
        first = len(completion.choices)
        for index in range(first, first + request.choices):
            choice = Choice(index, request, prompt, dialect, constraint and constraint.copy(), limit)
            # A forced opening is read with the prompt, which saves a step.
            sequence = Sequence(
                request.owner, tokens + choice.take_forced(), history, request.sampling.seed is not None
            )
            completion.choices[sequence] = choice
            if index == first:
                completion.prompt_lengths[sequence] = len(tokens)

    def _advance(self, job: ChatJob, sequence: Sequence, logits: Logits) -> None:
        choice = job.work.choices[sequence]
        sequence.tokens += choice.advance(logits)
        job.work.first_token = job.work.first_token or self._now()
        if choice.finish_reason:
            self._scheduler.release(sequence)

    def _report(self, job: ChatJob) -> None:
        choices = job.work.choices.values()
        finished = all(choice.finish_reason for choice in choices)
        if finished or job.work.stream:
            deltas = [delta for choice in choices if (delta := choice.take_delta())]
            if finished:
                job.finish(*deltas, job.work.usage(self._now()))
            elif deltas:
                job.emit(*deltas)

    def _now(self) -> Moment:
        return Moment(time.monotonic(), self._scheduler.model_seconds)

    def _tokens(self, prompt: str, field_name: str) -> list[int]:
        context = self._scheduler.context
        tokens = self._vocabulary.encode_prompt(opening := prompt[:OPENING_CHARACTERS])
        while len(opening) < len(prompt) and len(tokens) < 2 * context:
            tokens = self._vocabulary.encode_prompt(opening := prompt[: 2 * len(opening)])
        if not tokens:
            raise InvalidInput(f"{field_name}: is empty, and this model has no token that starts a text")
        if len(tokens) < context:
            return tokens
        size = (
            f"{len(tokens):,}"
            if opening == prompt
            else f"about {len(tokens) * len(prompt) // len(opening):,}"
        )
        raise InvalidInput(
            f"{field_name}: the prompt is {size} tokens, which leaves no room for a reply "
            f"in the model's context length of {context:,} tokens"
        )

    def _check(self, request: ChatRequest) -> None:
        needs = {"streaming": request.stream, "tools": request.callable_tools, request.response_format: True}
        for capability, needed in needs.items():
            if needed and capability not in (*self.capabilities, "text"):
                raise MissingCapability(
                    f"this model lacks the {capability} capability; it has {', '.join(self.capabilities)}"
                )
        for token in request.sampling.logit_bias:
            if not 0 <= token < self._vocabulary.size:
                raise InvalidInput(
                    f"logit_bias: {token} is not a token of this model, which has {self._vocabulary.size:,}"
                )

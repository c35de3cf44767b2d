"""The chat engine: turns requests into sequences, and the scheduler's logits into replies."""

from collections.abc import Sequence as Ordered
from dataclasses import dataclass, replace

from engines.chat.choice import Choice
from engines.chat.dialect import Dialect
from engines.chat.grammar import reply_constraint
from engines.chat.model import Logits
from engines.chat.sampling import with_defaults
from engines.chat.scheduler import Scheduler
from engines.chat.sequence import Sequence
from engines.chat.types import ChatEvent, ChatRequest, Usage
from engines.engine import Engine, Job
from engines.errors import InvalidInput, MissingCapability, explain

OPENING_CHARACTERS = 500_000  # a prompt that overflows within these is refused without reading the rest


@dataclass
class Completion:
    """One request's choices, by the sequence that each is written on."""

    choices: dict[Sequence, Choice]
    prompt_length: int
    stream: bool

    def usage(self) -> Usage:
        cached = min(next(iter(self.choices)).cached or 0, self.prompt_length)  # not a forced opening
        return Usage(self.prompt_length, cached, sum(choice.length for choice in self.choices.values()))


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
        self._vocabulary = dialect.vocabulary
        self._scheduler = scheduler
        self._default_sampling = default_sampling

    def prepare(self, request: ChatRequest) -> Completion:
        self._check(request)
        request = replace(request, sampling=with_defaults(request.sampling, self._default_sampling))
        prompt = self._dialect.prompt(request)
        tokens = self._tokens(prompt.text)
        room = self._scheduler.context - len(tokens)
        constraint = reply_constraint(request, prompt, self._dialect)

        limit = min(room, request.max_tokens or room)
        history = self._dialect.history_length(tokens)
        choices = {}
        for index in range(request.choices):
            choice = Choice(index, request, prompt, self._dialect, constraint and constraint.copy(), limit)
            # A forced opening is read with the prompt, which saves a step.
            sequence = Sequence(
                request.owner, tokens + choice.take_forced(), history, request.sampling.seed is not None
            )
            choices[sequence] = choice
        return Completion(choices, len(tokens), request.stream)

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

    def _advance(self, job: ChatJob, sequence: Sequence, logits: Logits) -> None:
        choice = job.work.choices[sequence]
        sequence.tokens += choice.advance(logits)
        if choice.finish_reason:
            self._scheduler.release(sequence)

    def _report(self, job: ChatJob) -> None:
        choices = job.work.choices.values()
        finished = all(choice.finish_reason for choice in choices)
        if finished or job.work.stream:
            deltas = [delta for choice in choices if (delta := choice.take_delta())]
            if finished:
                job.finish(*deltas, job.work.usage())
            elif deltas:
                job.emit(*deltas)

    def _tokens(self, prompt: str) -> list[int]:
        context = self._scheduler.context
        tokens = self._vocabulary.encode_prompt(opening := prompt[:OPENING_CHARACTERS])
        if len(opening) < len(prompt) and len(tokens) < 2 * context:
            tokens = self._vocabulary.encode_prompt(opening := prompt)
        if len(tokens) < context:
            return tokens
        size = (
            f"{len(tokens):,}"
            if opening == prompt
            else f"about {len(tokens) * len(prompt) // len(opening):,}"
        )
        raise InvalidInput(
            f"messages: the prompt is {size} tokens, which leaves no room for a reply "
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

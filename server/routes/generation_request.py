"""The fields that the three text routes share."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AliasChoices, BeforeValidator, Field

from engines.chat.types import ChatRequest, Json, Sampling
from engines.errors import InvalidInput
from server.wire import Body, JsonObject

MOST_CHOICES = 32

Penalty = Annotated[float, Field(ge=-2, le=2)]
Share = Annotated[float, Field(ge=0, le=1)]
Alternatives = Annotated[int, Field(ge=0, le=20)]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
Stops = Annotated[list[Annotated[str, Field(max_length=256)]], Field(max_length=64)]


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def unserved(reason: str) -> AfterValidator:
    """For a field of OpenAI's that must not be ignored, since the answer would then be wrong."""

    def refuse(value: object) -> object:
        if value:
            raise ValueError(f"is not served: {reason}")
        return value

    return AfterValidator(refuse)


class GenerationBody(Body):
    model: str
    stream: bool = False
    temperature: float | None = Field(None, ge=0, le=2)
    top_p: Share | None = None
    top_k: int | None = Field(None, ge=-1)
    min_p: Share | None = None
    presence_penalty: Penalty = 0
    frequency_penalty: Penalty = 0
    repetition_penalty: float = Field(
        1, ge=0.01, le=10, validation_alias=AliasChoices("repetition_penalty", "repeat_penalty")
    )
    logit_bias: dict[
        Annotated[str, Field(pattern=r"^[0-9]{1,9}$")], Annotated[float, Field(ge=-100, le=100)]
    ] = Field({}, fail_fast=True)
    seed: int | None = None
    stop: Annotated[Stops, BeforeValidator(listed, str | Stops)] = Field([])

    def _request(self, owner: str) -> ChatRequest:
        """With no prompt yet."""
        sampling = Sampling(
            temperature=self.temperature,
            top_p=self.top_p,
            top_k=self.top_k,
            min_p=self.min_p,
            presence_penalty=self.presence_penalty,
            frequency_penalty=self.frequency_penalty,
            repetition_penalty=self.repetition_penalty,
            logit_bias={int(token): bias for token, bias in self.logit_bias.items()},
            seed=self.seed,
        )
        stop = tuple(filter(None, self.stop))
        return ChatRequest((), owner=owner, sampling=sampling, stop=stop, stream=self.stream)


class StreamOptions(Body):
    include_usage: bool = False


class ChoicesBody(GenerationBody):
    """Of the two routes that answer with a list of choices."""

    n: int = Field(1, ge=1, le=MOST_CHOICES)
    stream_options: StreamOptions = StreamOptions()


class ConversationBody(GenerationBody):
    """Of the two routes that use the model's template."""

    tool_choice: Any = Field("auto", description='"none", "auto", "required", a function, or allowed_tools')
    parallel_tool_calls: bool = True
    chat_template_kwargs: JsonObject = Field({})
    top_logprobs: Alternatives = 0

    def _reasoning(self, effort: Effort) -> tuple[bool, Json]:
        """Whether to reason, and the options for the template."""
        asked = {} if effort == "none" else {"reasoning_effort": effort}
        options = asked | self.chat_template_kwargs
        enabled = options.get("enable_thinking", options.get("thinking", bool(asked)))
        if not isinstance(enabled, bool):
            raise InvalidInput("chat_template_kwargs.enable_thinking: should be true or false")
        return enabled, options

"""A chat request as it is on the wire, and as the engine wants it."""

from typing import Annotated, Any, Literal

import orjson
from pydantic import AliasChoices, BeforeValidator, Field

from engines.chat.types import ChatRequest, Json, Message, Sampling, ToolCall
from engines.errors import InvalidInput, MissingCapability
from server.routes.chat_tools import WireTool, offered_tools
from server.wire import Body, JsonObject

TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")  # another model's, so they are skipped


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_parts(content: Any) -> Any:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if not isinstance(content, list):
        raise ValueError("should be a string or an array of content parts")
    return content


def _as_arguments(arguments: Any) -> Any:
    """Agents send back calls that were cut short too, beside the error that they caused."""
    if not isinstance(arguments, str):
        return arguments
    try:
        parsed = orjson.loads(arguments.strip() or "{}")
    except orjson.JSONDecodeError:
        parsed = None
    return parsed if isinstance(parsed, dict) else {"unparsed": arguments}


Penalty = Annotated[float, Field(ge=-2, le=2)]
Share = Annotated[float, Field(ge=0, le=1)]


class Part(Body):
    type: str
    text: str = Field("", validation_alias=AliasChoices("text", "refusal"))


class CalledFunction(Body):
    name: str
    arguments: Annotated[JsonObject, BeforeValidator(_as_arguments)] = Field({})


class WireCall(Body):
    id: str = ""
    function: CalledFunction


class WireMessage(Body):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Annotated[list[Part], BeforeValidator(_as_parts)] = Field([])
    reasoning_content: str = ""
    tool_calls: list[WireCall] = Field([])
    tool_call_id: str = ""

    def typed(self) -> Message:
        for part in self.content:
            if part.type not in (*TEXT_PARTS, *REASONING_PARTS):
                raise MissingCapability(f"messages: this model reads only text, not {part.type[:50]} parts")
        return Message(
            role="system" if self.role == "developer" else self.role,
            content="\n".join(part.text for part in self.content if part.type in TEXT_PARTS),
            reasoning=self.reasoning_content,
            tool_calls=tuple(
                ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls
            ),
            tool_call_id=self.tool_call_id,
        )


class JsonSchema(Body):
    definition: JsonObject | None = Field(default=None, alias="schema")


class ResponseFormat(Body):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: JsonSchema = JsonSchema()


class StreamOptions(Body):
    include_usage: bool = False


class ChatBody(Body):
    model: str
    messages: list[WireMessage] = Field(min_length=1)
    stream: bool = False
    stream_options: StreamOptions = StreamOptions()
    tools: list[WireTool] = Field([], max_length=512)
    tool_choice: Any = "auto"
    parallel_tool_calls: bool = True
    response_format: ResponseFormat = ResponseFormat(type="text")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"] = "none"
    chat_template_kwargs: JsonObject = Field({})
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
    ] = Field({})
    seed: int | None = None
    stop: Annotated[list[Annotated[str, Field(max_length=256)]], BeforeValidator(_listed)] = Field(
        [], max_length=64
    )
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    n: int = Field(1, ge=1, le=32)
    logprobs: bool = False
    top_logprobs: int = Field(0, ge=0, le=20)

    def typed(self, owner: str) -> ChatRequest:
        if self.top_logprobs and not self.logprobs:
            raise InvalidInput("top_logprobs: needs logprobs to be true")
        tools, tool_choice = offered_tools(self.tools, self.tool_choice)
        reasoning, template_options = self._reasoning()
        return ChatRequest(
            messages=tuple(message.typed() for message in self.messages),
            owner=owner,
            tools=tools,
            tool_choice=tool_choice,
            parallel_tool_calls=self.parallel_tool_calls,
            response_format=self.response_format.type,
            json_schema=self._json_schema(),
            reasoning=reasoning,
            template_options=template_options,
            sampling=self._sampling(),
            stop=tuple(filter(None, self.stop)),
            max_tokens=self.max_completion_tokens or self.max_tokens,
            choices=self.n,
            top_logprobs=self.top_logprobs if self.logprobs else None,
            stream=self.stream,
        )

    def _json_schema(self) -> Json | None:
        if self.response_format.type != "json_schema":
            return None
        if (schema := self.response_format.json_schema.definition) is None:
            raise InvalidInput("response_format.json_schema.schema: Field required")
        return schema

    def _reasoning(self) -> tuple[bool, Json]:
        effort = {} if self.reasoning_effort == "none" else {"reasoning_effort": self.reasoning_effort}
        options = effort | self.chat_template_kwargs
        enabled = options.get("enable_thinking", options.get("thinking", bool(effort)))
        if not isinstance(enabled, bool):
            raise InvalidInput("chat_template_kwargs.enable_thinking: should be true or false")
        return enabled, options

    def _sampling(self) -> Sampling:
        return Sampling(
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

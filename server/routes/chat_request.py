"""A chat request as it is on the wire, and as the engine wants it."""

from dataclasses import replace
from typing import Annotated, Any, Literal

import orjson
from pydantic import AliasChoices, BeforeValidator, FailFast, Field

from engines.chat.types import ChatRequest, Json, Message, ToolCall
from engines.errors import InvalidInput, MissingCapability
from server.routes.chat_tools import MOST_TOOLS, WireTool, offered_tools
from server.routes.generation_request import ChoicesBody, ConversationBody, Effort
from server.wire import Body, JsonObject

TEXT_PARTS = ("text", "input_text", "output_text", "refusal")
REASONING_PARTS = ("thinking", "redacted_thinking", "reasoning")  # another model's, so they are skipped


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


class Part(Body):
    type: str
    text: str = Field("", validation_alias=AliasChoices("text", "refusal"))


Content = Annotated[list[Part], FailFast(), BeforeValidator(_as_parts, str | list[Part])]


def text_of(content: list[Part], field: str) -> str:
    for part in content:
        if part.type not in (*TEXT_PARTS, *REASONING_PARTS):
            raise MissingCapability(f"{field}: this model reads only text, not {part.type[:50]} parts")
    return "\n".join(part.text for part in content if part.type in TEXT_PARTS)


class CalledFunction(Body):
    name: str
    arguments: Annotated[JsonObject, BeforeValidator(_as_arguments, str | Json)] = Field({})


class WireCall(Body):
    id: str = ""
    function: CalledFunction


class WireMessage(Body):
    role: Literal["system", "developer", "user", "assistant", "tool"]
    content: Content = Field([])
    reasoning_content: str = ""
    tool_calls: list[WireCall] = Field([], fail_fast=True)
    tool_call_id: str = ""

    def typed(self) -> Message:
        return Message(
            role="system" if self.role == "developer" else self.role,
            content=text_of(self.content, "messages"),
            reasoning=self.reasoning_content,
            tool_calls=tuple(
                ToolCall(call.id, call.function.name, call.function.arguments) for call in self.tool_calls
            ),
            tool_call_id=self.tool_call_id,
        )


FormatType = Literal["text", "json_object", "json_schema"]


class JsonSchema(Body):
    definition: JsonObject | None = Field(default=None, alias="schema")

    def enforced(self, kind: FormatType, field: str) -> Json | None:
        if kind != "json_schema":
            return None
        if self.definition is None:
            raise InvalidInput(f"{field}.schema: Field required")
        return self.definition


class ResponseFormat(Body):
    type: FormatType
    json_schema: JsonSchema = JsonSchema()


class ChatBody(ChoicesBody, ConversationBody):
    messages: list[WireMessage] = Field(min_length=1, fail_fast=True)
    tools: list[WireTool] = Field([], max_length=MOST_TOOLS)
    response_format: ResponseFormat = ResponseFormat(type="text")
    reasoning_effort: Effort = "none"
    max_tokens: int | None = Field(None, ge=1)
    max_completion_tokens: int | None = Field(None, ge=1)
    logprobs: bool = False

    def typed(self, owner: str) -> ChatRequest:
        if self.top_logprobs and not self.logprobs:
            raise InvalidInput("top_logprobs: needs logprobs to be true")
        tools, tool_choice = offered_tools([tool.function for tool in self.tools], self.tool_choice)
        reasoning, template_options = self._reasoning(self.reasoning_effort)
        kind = self.response_format.type
        return replace(
            self._request(owner),
            messages=tuple(message.typed() for message in self.messages),
            tools=tools,
            tool_choice=tool_choice,
            parallel_tool_calls=self.parallel_tool_calls,
            response_format=kind,
            json_schema=self.response_format.json_schema.enforced(kind, "response_format.json_schema"),
            reasoning=reasoning,
            template_options=template_options,
            max_tokens=self.max_completion_tokens or self.max_tokens,
            choices=self.n,
            top_logprobs=self.top_logprobs if self.logprobs else None,
        )

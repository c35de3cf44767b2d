"""A request for a response as it is on the wire, and as the chat engine wants it."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from engines.chat.types import ChatRequest, Message, Tool
from engines.errors import InvalidInput
from server.routes.chat_request import FormatType, JsonSchema
from server.routes.chat_tools import MOST_TOOLS, Function, offered_tools
from server.routes.generation_request import ConversationBody, Effort, unserved
from server.routes.responses.answer import Settings
from server.routes.responses.items import Input, conversation
from server.routes.responses.recent import Shelf
from server.wire import Body

LOGPROBS = "message.output_text.logprobs"

Stored = Annotated[object, unserved("responses are not stored; send the whole conversation in input")]


class FunctionTool(Function):
    type: Literal["function"] = "function"

    @model_validator(mode="before")
    @classmethod
    def _refuse_other_kinds(cls, tool: Any) -> Any:
        match tool:
            case {"type": str(kind)} if kind != "function":
                raise ValueError(f"{kind[:50]} tools are not served, only those of type function")
        return tool


class TextFormat(JsonSchema):
    type: FormatType
    name: str = "response"


class TextOptions(Body):
    format: TextFormat = TextFormat(type="text")


class ReasoningOptions(Body):
    effort: Effort | None = None
    summary: str | None = None

    @property
    def meant_effort(self) -> Effort:
        return self.effort or ("medium" if self.summary else "none")


class ResponsesBody(ConversationBody):
    input: Input
    instructions: str | None = None
    tools: list[FunctionTool] = Field([], max_length=MOST_TOOLS)
    text: TextOptions = TextOptions()
    reasoning: ReasoningOptions = ReasoningOptions()
    max_output_tokens: int | None = Field(None, ge=1)
    include: list[str] = Field([], fail_fast=True)
    metadata: dict[str, str] = Field({}, fail_fast=True)
    store: bool = Field(True, description="Whether the output's items stay in memory, for item_reference")
    previous_response_id: SkipJsonSchema[Stored] = None
    conversation: SkipJsonSchema[Stored] = None
    prompt: SkipJsonSchema[Annotated[object, unserved("prompts are not stored; send instructions")]] = None
    background: SkipJsonSchema[Annotated[bool, unserved("a response ends with its request")]] = False

    def typed(self, owner: str, shelf: Shelf) -> ChatRequest:
        instructions = [Message("system", self.instructions)] if self.instructions else []
        if not (messages := (*instructions, *conversation(self.input, shelf))):
            raise InvalidInput("input: should have at least one item")
        tools, tool_choice = offered_tools(self.tools, self.tool_choice)
        reasoning, template_options = self._reasoning(self.reasoning.meant_effort)
        logprobs = self.top_logprobs or LOGPROBS in self.include
        if logprobs and (reasoning or tools):  # the format has a place only for those of the text
            raise InvalidInput("top_logprobs: with tools or reasoning, only /v1/chat/completions serves them")
        return replace(
            self._request(owner),
            messages=messages,
            tools=tools,
            tool_choice=tool_choice,
            parallel_tool_calls=self.parallel_tool_calls,
            response_format=self.text.format.type,
            json_schema=self.text.format.enforced(self.text.format.type, "text.format"),
            reasoning=reasoning,
            template_options=template_options,
            max_tokens=self.max_output_tokens,
            top_logprobs=self.top_logprobs if logprobs else None,
        )

    def settings(self, request: ChatRequest) -> Settings:
        choice, text_format = request.tool_choice, self.text.format
        schema = (
            {} if request.json_schema is None else {"name": text_format.name, "schema": request.json_schema}
        )
        return {
            "instructions": self.instructions,
            "tools": [{"type": "function", **vars(tool)} for tool in request.tools],
            "tool_choice": {"type": "function", "name": choice.name} if isinstance(choice, Tool) else choice,
            "parallel_tool_calls": self.parallel_tool_calls,
            "text": {"format": {"type": text_format.type, **schema}},
            "reasoning": {"effort": self.reasoning.meant_effort},
            "temperature": self.temperature,
            "top_p": self.top_p,
            "max_output_tokens": self.max_output_tokens,
            "metadata": self.metadata,
        }

"""The items of `input`, and the conversation that they make."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Annotated, Any, Literal

import orjson
from pydantic import BeforeValidator, Discriminator, FailFast, Field, Tag

from engines.chat.types import Message, ToolCall
from engines.errors import InvalidInput
from server.routes.chat_request import CalledFunction, Content, text_of
from server.routes.responses.recent import Shelf
from server.wire import Body, validate


class MessageItem(Body):
    type: Literal["message"] = "message"
    role: Literal["system", "developer", "user", "assistant"]
    content: Content

    def typed(self) -> Message:
        return Message("system" if self.role == "developer" else self.role, text_of(self.content, "input"))


class ReasoningItem(Body):
    type: Literal["reasoning"]
    summary: Content = Field([])
    content: Content = Field([])

    def typed(self) -> Message:
        return Message("assistant", reasoning="\n".join(part.text for part in self.content or self.summary))


class CallItem(CalledFunction):
    type: Literal["function_call"]
    call_id: str

    def typed(self) -> Message:
        return Message("assistant", tool_calls=(ToolCall(self.call_id, self.name, self.arguments),))


class ResultItem(Body):
    type: Literal["function_call_output"]
    call_id: str
    output: Content

    def typed(self) -> Message:
        return Message("tool", text_of(self.output, "input"), tool_call_id=self.call_id)


class Reference(Body):
    type: Literal["item_reference"] = "item_reference"
    id: str


class Kept(Body):
    item: MessageItem | ReasoningItem | CallItem = Field(discriminator="type")


def _kind(item: Any) -> Any:
    if not isinstance(item, dict):
        return None
    return item.get("type") or ("item_reference" if "id" in item and "role" not in item else "message")


def _as_items(value: Any) -> Any:
    return [{"role": "user", "content": value}] if isinstance(value, str) else value


Item = Annotated[
    Annotated[MessageItem, Tag("message")]
    | Annotated[ReasoningItem, Tag("reasoning")]
    | Annotated[CallItem, Tag("function_call")]
    | Annotated[ResultItem, Tag("function_call_output")]
    | Annotated[Reference, Tag("item_reference")],
    Discriminator(
        _kind,
        custom_error_type="unserved_item",
        custom_error_message="should be an item of type message, reasoning, function_call, "
        "function_call_output or item_reference; no other is served",
    ),
]
Input = Annotated[list[Item], FailFast(), BeforeValidator(_as_items, str | list[Item])]


def conversation(items: Iterable[Item], shelf: Shelf) -> Iterator[Message]:
    """One turn of the assistant's comes as several items: its reasoning, its text and each call."""
    for role, run in groupby(_messages(items, shelf), lambda message: message.role):
        if role != "assistant":
            yield from run
            continue
        parts = list(run)
        yield Message(
            role,
            content="\n\n".join(part.content for part in parts if part.content),
            reasoning="\n\n".join(part.reasoning for part in parts if part.reasoning),
            tool_calls=tuple(call for part in parts for call in part.tool_calls),
        )


def _messages(items: Iterable[Item], shelf: Shelf) -> Iterator[Message]:
    referred = set()
    for index, item in enumerate(items):
        if not isinstance(item, Reference):
            yield item.typed()
        elif item.id in referred:  # or a small body could stand for gigabytes
            raise InvalidInput(f"input[{index}]: refers to the same item as an earlier one")
        elif kept := shelf.find(item.id):
            referred.add(item.id)
            yield validate({"item": orjson.loads(kept)}, Kept).item.typed()
        else:
            raise InvalidInput(
                f"input[{index}]: {item.id[:100]} is not among this key's recent items, "
                "which are lost on a restart; send the item itself. "
                "With Vercel's AI SDK, pass providerOptions: {openai: {store: false}}"
            )

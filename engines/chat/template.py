"""A model's Jinja chat template, run in a sandbox with the helpers that such templates expect."""

import hashlib
import json
import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from engines.chat.conversation import simplifications
from engines.chat.types import Json, Message, Tool
from engines.chat.vocabulary import Vocabulary
from engines.errors import InvalidInput, LoadError

# Marks the assistant's text for training, and means nothing here.
GENERATION_TAG = re.compile(r"(\{%-?)\s*(end)?generation\s*(-?%\})")


class Template:
    def __init__(self, source: str, vocabulary: Vocabulary) -> None:
        self.source = source
        self._vocabulary = vocabulary
        environment = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = _to_json
        environment.globals.update(
            raise_exception=_refuse, strftime_now=lambda form: datetime.now().strftime(form)
        )
        try:
            self._template = environment.from_string(
                GENERATION_TAG.sub(
                    lambda tag: f"{tag[1]} {'endif' if tag[2] else 'if true'} {tag[3]}", source
                )
            )
        except TemplateError as error:
            raise LoadError(f"the model's chat template is not valid: {error}") from None

    def render(
        self, messages: Sequence[Message], tools: Sequence[Tool] = (), options: Json | None = None
    ) -> str:
        """The prompt for the next reply. Whatever the caller wrote stays text in it."""
        as_text = self._vocabulary.as_text
        variables = as_text(options or {}) | {
            "add_generation_prompt": True,
            "bos_token": self._vocabulary.bos_text,
            "eos_token": self._vocabulary.eos_text,
        }
        variables.pop("tools", None)
        if tools:
            variables["tools"] = as_text([describe_tool(tool) for tool in tools])
        refusal = "it leaves some of them out"
        for conversation in simplifications(messages):
            try:
                if self._keeps_all(conversation, variables):
                    return self._template.render(variables | {"messages": as_text(_as_json(conversation))})
            except Exception as error:  # a template is a program, and fails as one
                refusal = str(error)
        raise InvalidInput(f"messages: the model's chat template cannot render them: {refusal}")

    def _keeps_all(self, messages: list[Message], variables: Json) -> bool:
        """Many templates silently skip a message that is not where they expect it, so try with labels."""
        labels = {
            index: f"(message {index})"
            for index, message in enumerate(messages)
            if message.content and not message.tool_calls
        }
        labelled = [replace(message, content=labels.get(index, "")) for index, message in enumerate(messages)]
        prompt = self._template.render(variables | {"messages": _as_json(labelled)})
        return set(re.findall(r"\(message \d+\)", prompt)) >= set(labels.values())


def describe_tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    return {"type": "function", "function": function}


def _template_id(call_id: str) -> str:
    """Mistral's templates insist on nine letters or digits, and the others take anything."""
    return (
        call_id
        if re.fullmatch("[A-Za-z0-9]{9}", call_id)
        else hashlib.sha256(call_id.encode()).hexdigest()[:9]
    )


def _as_json(messages: Sequence[Message]) -> list[Json]:
    """Templates test whether a key is there, so empty ones are left out."""
    names = {call.id: call.name for message in messages for call in message.tool_calls}
    entries = []
    for message in messages:
        entry: Json = {"role": message.role, "content": message.content}
        if message.reasoning:
            entry["reasoning_content"] = message.reasoning
        if message.tool_calls:
            entry["tool_calls"] = [
                {
                    "id": _template_id(call.id),
                    "type": "function",
                    "function": {"name": call.name, "arguments": call.arguments},
                }
                for call in message.tool_calls
            ]
        if message.role == "tool":
            entry.update(
                tool_call_id=_template_id(message.tool_call_id), name=names.get(message.tool_call_id, "")
            )
        entries.append(entry)
    return entries


def _to_json(value: Any, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own filter escapes HTML and sorts keys, which is not what models were trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(reason: str) -> NoReturn:
    raise TemplateError(reason)

"""How one model is spoken to: its template, its tool format and its reasoning tags."""

from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

from engines.chat.llama import ModelFile
from engines.chat.template import Template
from engines.chat.tools.detection import detect_format
from engines.chat.tools.generic import GENERIC, as_plain_turns
from engines.chat.types import ChatRequest
from engines.chat.vocabulary import Vocabulary
from engines.errors import InvalidInput, LoadError

FIRST_STAND_IN = 0xDC00  # lone surrogates, which no decoded text can hold


class Tags(NamedTuple):
    open: str
    close: str


REASONING_TAGS = (
    Tags("<think>", "</think>"),
    Tags("[THINK]", "[/THINK]"),
    Tags("<seed:think>", "</seed:think>"),
    Tags("<|channel>thought", "<channel|>"),
)


@dataclass(frozen=True)
class Prompt:
    text: str
    opens_reasoning: bool
    """The reply starts inside the reasoning tags."""


class Dialect:
    def __init__(self, file: ModelFile) -> None:
        if not (source := file.chat_template()):
            raise LoadError(f"{file.path.name} has no chat template; use an instruction-tuned model")
        if "<|channel|>analysis" in source:
            raise LoadError(f"{file.path.name} replies in gpt-oss's channels, which Quintet cannot read")
        tool_source = file.chat_template("tool_use") or source
        self.vocabulary = Vocabulary(file)
        self._template = Template(source, self.vocabulary)
        self._tool_template = (
            self._template if tool_source == source else Template(tool_source, self.vocabulary)
        )
        self.tool_format = detect_format(self._tool_template)
        self.reasoning_tags = next((tags for tags in REASONING_TAGS if tags.close in source), None)

        self.tool_tokens = self._special_tokens(self.tool_format.markup)
        markers = self.tool_tokens + self._special_tokens(" ".join(self.reasoning_tags or ()))
        self.stand_ins = {token: chr(FIRST_STAND_IN + index) for index, token in enumerate(markers)}
        """For the reply parser, one character for each special token that is markup."""
        self.leading_space = self.vocabulary.leading_space
        """Whether a reply's first token carries a space that is not part of the text."""

    def raw(self) -> "Dialect":
        """For continuing a text. Nothing in the reply is markup, and special tokens are spelled out."""
        raw = copy(self)
        raw.reasoning_tags, raw.tool_tokens, raw.leading_space = None, [], False
        raw.stand_ins = {token: text for text, token in self.vocabulary.special.items()}
        return raw

    def prompt(self, request: ChatRequest) -> Prompt:
        text = self._render(request)
        tags = self.reasoning_tags
        if not tags or not text.rstrip().endswith(tags.open):
            return Prompt(text, opens_reasoning=False)
        if request.reasoning:
            return Prompt(text, opens_reasoning=True)
        return Prompt(f"{text}\n{tags.close}\n\n", opens_reasoning=False)  # a template with no switch for it

    def history_length(self, tokens: list[int]) -> int:
        """Up to the prompt's last end of a turn. Templates often rewrite the rest once the reply is in."""
        ends, last = self.vocabulary.end_tokens, len(tokens) - 1
        return next((length for length in range(last, 0, -1) if tokens[length - 1] in ends), last)

    def as_parsed(self, markup: str) -> str:
        """Markup as the reply parser sees it."""
        parts = self.vocabulary.split_special(markup)
        return "".join(self.stand_ins.get(part, "") if isinstance(part, int) else part for part in parts)

    def _render(self, request: ChatRequest) -> str:
        tools = () if request.tool_choice == "none" else request.tools
        options = request.template_options | {"enable_thinking": request.reasoning}
        if self.tool_format is not GENERIC and (tools or self._tool_template is self._template):
            # Some templates trip over a schema, such as one with a list of types.
            with suppress(InvalidInput):
                return self._tool_template.render(request.messages, tools, options)
        return self._template.render(
            as_plain_turns(request.messages, tools, self.tool_format), options=options
        )

    def _special_tokens(self, markup: str) -> list[int]:
        return [part for part in self.vocabulary.split_special(markup) if isinstance(part, int)]

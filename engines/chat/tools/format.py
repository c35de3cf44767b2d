from dataclasses import dataclass, field
from typing import Protocol

from engines.chat.lark import Lark, either
from engines.chat.scanner import Reading, Scanner, Sink
from engines.chat.tools.json_arguments import JsonArguments
from engines.chat.types import Json, Tool, ToolCall


class Arguments(Protocol):
    """How a call's arguments are written."""

    def write(self, arguments: Json) -> str: ...

    def grammar(self, lark: Lark, tool: Tool) -> str: ...

    def read(self, scanner: Scanner, tool: Tool, sink: Sink) -> Reading[None]:
        """Pass the arguments to `sink` as JSON, piece by piece."""


@dataclass(frozen=True)
class ToolFormat:
    """Calls are written as: opener lead (head arguments tail, with separators between) closer."""

    name: str
    opener: str
    """Ends the prose. Empty where nothing but a call's head shows that one has begun."""
    head: str
    """NAME stands for the tool's name."""
    tail: str
    separator: str | None
    """None for a model that makes one call at a time."""
    lead: str = ""
    closer: str = ""
    optional_tag: str = ""
    """A control token that the model may put before its calls."""
    arguments: Arguments = field(default_factory=JsonArguments)

    @property
    def markup(self) -> str:
        return " ".join([self.opener, self.lead, self.head, self.tail, self.separator or "", self.closer])

    def head_for(self, name: str) -> str:
        return self.head.replace("NAME", name)

    def write(self, *calls: ToolCall) -> str:
        written = (
            self.head_for(call.name) + self.arguments.write(call.arguments) + self.tail for call in calls
        )
        return self.opener + self.lead + (self.separator or "").join(written) + self.closer

    def calls(self, lark: Lark, tools: tuple[Tool, ...], parallel: bool) -> str:
        """The grammar of what follows the opener."""
        call = either(
            *(f"{lark.literal(self.head_for(tool.name))} {self.after_head(lark, tool)}" for tool in tools)
        )
        more, end = "", lark.literal(self.closer)
        if parallel and self.separator:
            blank_line = '"\\n"?' if self.separator.startswith("\n") else ""
            more = f"({blank_line} {lark.literal(self.separator)} {call})*"
            # A line break after a call must not commit the model to another.
            end = end or f"{blank_line} {lark.any_start_of(self.separator)}"
        return f"{lark.literal(self.lead)} {call} {more} {end}"

    def after_head(self, lark: Lark, tool: Tool) -> str:
        return f"{self.arguments.grammar(lark, tool)} {lark.literal(self.tail)}"

"""Splits a reply into reasoning, content and tool calls as it is written."""

from itertools import groupby

from engines.chat.dialect import Dialect, Prompt
from engines.chat.scanner import Reading, Scanner
from engines.chat.types import CallPiece, ChatRequest


class Text:
    """Collects one part of a reply, without the white space that only sets it off from markup."""

    def __init__(self, hold_space: bool) -> None:
        self.skip_leading = ""
        self._hold_space = hold_space
        self._held = ""
        self._pieces: list[str] = []

    def write(self, text: str) -> None:
        text = text.encode(errors="ignore").decode()  # drops the stand-in of a marker that came out of place
        if self.skip_leading:
            text = text.lstrip(self.skip_leading)
            if text:
                self.skip_leading = ""
        kept = text.rstrip() if self._hold_space else text
        if kept:
            self._pieces += (self._held, kept)
            self._held = ""
        self._held += text[len(kept) :]

    def settle(self, keep_space: bool) -> None:
        if keep_space:
            self._pieces.append(self._held)
        self._held = ""

    def take(self) -> str:
        text, self._pieces = "".join(self._pieces), []
        return text


class ReplyParser:
    def __init__(self, request: ChatRequest, prompt: Prompt, dialect: Dialect) -> None:
        self._request = request
        self._format = dialect.tool_format
        parsed = dialect.as_parsed
        self._tags = [parsed(tag) for tag in dialect.reasoning_tags or ()]
        self._heads = {parsed(self._format.head_for(tool.name)): tool for tool in request.callable_tools}
        self._openers = (
            [parsed(self._format.opener)] if self._format.opener and self._heads else list(self._heads)
        )

        self.content = Text(hold_space=bool(self._tags or self._heads))
        self.reasoning = Text(hold_space=True)
        self.reasoning_length = 0
        """In tokens, each of which is fed by itself."""
        self.call_count = 0
        self.cut_off: int | None = None
        """Once a stop string has ended the reply, how many characters went with it."""
        self._calls: list[CallPiece] = []
        self._in_reasoning = False
        self._scanner = Scanner()
        self._reading = self._read(prompt.opens_reasoning)
        next(self._reading)

    def feed(self, text: str) -> None:
        self.reasoning_length += self._in_reasoning
        self._scanner.unread += text
        next(self._reading, None)

    def end(self) -> None:
        self._scanner.ended = True
        next(self._reading, None)

    def take_calls(self) -> tuple[CallPiece, ...]:
        calls = [list(pieces) for _, pieces in groupby(self._calls, lambda piece: piece.index)]
        self._calls = []
        return tuple(
            CallPiece(call[0].index, call[0].name, "".join(piece.arguments for piece in call))
            for call in calls
        )

    def _read(self, in_reasoning: bool) -> Reading[None]:
        if in_reasoning:
            yield from self._read_reasoning()
        prose = self._request.response_format == "text" and not self._request.must_call
        opener = yield from (self._read_prose() if prose else self._read_json())
        if opener:
            yield from self._read_calls(opener)

    def _read_reasoning(self) -> Reading[None]:
        self._in_reasoning = True
        self.reasoning.skip_leading = " \n"
        while (yield from self._scanner.until(self._tags, self.reasoning.write)) == self._tags[0]:
            pass
        self._in_reasoning = False
        self.content.skip_leading = "\n"

    def _read_prose(self) -> Reading[str | None]:
        """Returns the marker that opens the calls, if there are any."""
        markers = [*self._tags, *self._openers, *self._request.stop]
        while (marker := (yield from self._scanner.until(markers, self.content.write))) in self._tags:
            self.content.settle(keep_space=False)
            self.content.skip_leading = "\n"
            if marker == self._tags[0]:
                yield from self._read_reasoning()
        self.content.settle(keep_space=marker not in self._openers)
        if marker is None or marker in self._openers:
            return marker
        self.cut_off = len(marker) + len(self._scanner.unread)
        return None

    def _read_json(self) -> Reading[str | None]:
        """Inside JSON, markers and stop strings are only text: acting on them would leave it invalid."""
        marker = yield from self._scanner.opening([*self._tags[:1], *self._openers])
        if marker in self._tags:
            yield from self._read_reasoning()
            marker = yield from self._scanner.opening(self._openers)
        if not marker and not self._request.must_call:
            yield from self._scanner.until((), self.content.write)
        return marker

    def _read_calls(self, opener: str) -> Reading[None]:
        """The grammar has vouched for the markup between heads and arguments, so it is skipped unread."""
        head = opener if opener in self._heads else (yield from self._scanner.until(self._heads))
        while head:
            tool = self._heads[head]
            self._calls.append(CallPiece(self.call_count, tool.name, ""))
            self.call_count += 1
            yield from self._format.arguments.read(self._scanner, tool, self._write_arguments)
            head = yield from self._scanner.until(self._heads)

    def _write_arguments(self, text: str) -> None:
        if text:
            self._calls.append(CallPiece(self.call_count - 1, None, text))

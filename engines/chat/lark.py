"""Builds a grammar in llguidance's Lark dialect. Each method returns an expression for use in the next."""

import json

from engines.chat.types import Json
from engines.chat.vocabulary import Vocabulary

ANY_TEXT = "/(?s:.*)/"


class Lark:
    MOST_SHUFFLED = 64  # a rule's parameter has this many bits

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._definitions: list[str] = []

    def source(self, start: str) -> str:
        return "\n".join(["%llguidance {}", f"start: {start}", *self._definitions])

    def literal(self, text: str) -> str:
        """Markup, in which the spelling of a special token stands for that token."""
        parts = self._vocabulary.split_special(text)
        return " ".join(f"<[{part}]>" if isinstance(part, int) else quoted(part) for part in parts)

    def any_start_of(self, text: str) -> str:
        """Nothing, or any beginning of the plain text with which `text` opens."""
        first = self._vocabulary.split_special(text)[0]
        if isinstance(first, int):
            return ""
        return f"{either(*(quoted(first[: end + 1]) for end in range(len(first))))}?"

    def json(self, schema: Json) -> str:
        return self._define("json", f"%json {json.dumps(schema)}")

    def through(self, marker: str, text: str = ANY_TEXT) -> str:
        """Free text up to and including the first `marker`."""
        first, *rest = self._vocabulary.split_special(marker)
        if isinstance(first, int):
            return f"{text} {self.literal(marker)}"
        assert not rest
        return self._define("text", f"{text} {quoted(first)}", "[lazy]")

    def members(self, members: dict[str, str], required: set[str], separator: str = "") -> str:
        """The required members in their order, and each of the others once at most, anywhere among them."""
        if len(members) > self.MOST_SHUFFLED:
            assert not separator
            return " ".join(f"({member}){'' if key in required else '?'}" for key, member in members.items())
        # The rule's parameter has a bit for each member that has been written.
        keys = sorted(members, key=lambda key: key not in required)
        count = len(required & members.keys())
        name = f"members_{len(self._definitions)}"
        options = [f'"" %if is_ones([0:{count}])' if count else '""']
        for bit, key in enumerate(keys):
            due = f"and(bit_clear({bit}), bit_set({bit - 1}))" if 0 < bit < count else f"bit_clear({bit})"
            options.append(f"{name}_gap::_ {members[key]} {name}::set_bit({bit}) %if {due}")
        self._definitions += [
            f"{name}::_ : {' | '.join(options)}",
            f'{name}_gap::_ : "" %if is_zeros(_) | {quoted(separator)} %if ne(_, 0)',
        ]
        return f"{name}::0x0"

    def text_not_starting_with(self, prefix: str) -> str:
        return self._define("TEXT", f"{ANY_TEXT} & ~(/\\s*/ {quoted(prefix)} {ANY_TEXT})")

    def _define(self, kind: str, body: str, options: str = "") -> str:
        name = f"{kind}_{len(self._definitions)}"
        self._definitions.append(f"{name}{options}: {body}")
        return name


def quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def either(*expressions: str) -> str:
    return f"({' | '.join(expressions)})"

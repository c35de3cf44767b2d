"""Finds out what a model can do by trying it: the prompt renders, the grammar compiles, a reply parses."""

import json
from dataclasses import replace

import numpy as np

from engines.chat.choice import Choice
from engines.chat.dialect import Dialect
from engines.chat.tools.detection import SAMPLE_CALL, SAMPLE_CONVERSATION, SAMPLE_TOOL, shows_sample
from engines.chat.types import ChatRequest, Delta, Message
from engines.chat.vocabulary import Vocabulary
from engines.errors import EngineError

EDITION = 2  # raise it when the probe or a tool format changes, so that remembered results are not used
LONGEST_WISH = 16  # bytes

QUESTION = ChatRequest((Message("user", "Which harbour?"),))
PROSE = "Це Odesa."  # letters that span tokens in many vocabularies
JSON = json.dumps(SAMPLE_CALL.arguments)


def probe(dialect: Dialect) -> list[str]:
    dialect.prompt(QUESTION)  # a model whose template cannot render this is of no use at all
    passed = {
        "chat": True,
        "streaming": _says(dialect, replace(QUESTION, stream=True), PROSE),
        "tools": _calls_tools(dialect),
        "json_object": _says(dialect, replace(QUESTION, response_format="json_object"), JSON),
        "json_schema": _says(
            dialect,
            replace(QUESTION, response_format="json_schema", json_schema=SAMPLE_TOOL.parameters),
            JSON,
        ),
    }
    return [capability for capability, has_it in passed.items() if has_it]


def force_reply(dialect: Dialect, request: ChatRequest, text: str) -> list[Delta]:
    """The deltas from a model that wants to write `text`, for as long as the grammar lets it."""
    vocabulary = dialect.vocabulary
    choice = Choice.alone(request, dialect, limit=len(text.encode()) + 1)
    remaining, deltas = text.encode(), []
    while not choice.finish_reason:
        logits = np.full(vocabulary.size, -np.inf, np.float32)
        wishes = _first_tokens(vocabulary, remaining)
        logits[wishes] = -np.arange(len(wishes))
        written = b"".join(map(vocabulary.piece, choice.advance(logits)))
        remaining = remaining[len(written) :]
        deltas.append(choice.take_delta())
    return [delta for delta in deltas if delta]


def _first_tokens(vocabulary: Vocabulary, text: bytes) -> list[int]:
    """Tokens with which `text` can start, the longest first. A grammar may allow only a short one."""
    if not text:
        return list(vocabulary.end_tokens)
    tokenizer = vocabulary.grammar_tokenizer()
    opening = vocabulary.split_special(text.decode(errors="replace"))[0]
    if isinstance(opening, int):
        return [opening]
    lengths = range(min(len(text), len(opening.encode()), LONGEST_WISH), 0, -1)
    return list(
        dict.fromkeys(token for length in lengths for token in tokenizer.tokenize_bytes(text[:length])[:1])
    )


def _says(dialect: Dialect, request: ChatRequest, text: str) -> bool:
    try:
        return "".join(delta.content for delta in force_reply(dialect, request, text)) == text
    except EngineError:
        return False


def _calls_tools(dialect: Dialect) -> bool:
    request = ChatRequest(SAMPLE_CONVERSATION, tools=(SAMPLE_TOOL,))
    try:
        deltas = force_reply(dialect, request, dialect.tool_format.write(SAMPLE_CALL))
    except EngineError:
        return False
    arguments = "".join(piece.arguments for delta in deltas for piece in delta.calls)
    return (
        shows_sample(dialect.prompt(request).text)
        and deltas[-1].finish_reason == "tool_calls"
        and arguments == JSON
    )

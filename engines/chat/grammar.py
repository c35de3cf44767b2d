"""The grammar of a whole reply: reasoning, then prose, JSON or tool calls, as the request allows."""

from collections.abc import Callable
from dataclasses import replace

from llguidance import LLMatcher

from engines.chat.constraint import Constraint, compile_grammar
from engines.chat.dialect import Dialect, Prompt
from engines.chat.lark import ANY_TEXT, Lark, either
from engines.chat.schema import Unenforceable, enforceable
from engines.chat.types import ChatRequest, Tool
from engines.errors import InvalidInput

BLANK_LINES = r"/\n{1,2}/?"


def reply_constraint(request: ChatRequest, prompt: Prompt, dialect: Dialect) -> Constraint | None:
    """None if the reply is free text.

    Calls and JSON are kept apart because both may begin with a brace, and llguidance's lexer, once it
    has taken the longer reading of some text, never goes back to the shorter.
    """
    matchers = {}
    if request.callable_tools:
        try:
            matchers["tools"] = _matcher(_tool_reply, request, prompt, dialect)
        except Unenforceable as error:
            raise InvalidInput(
                f"tools: {_culprit(request, prompt, dialect)} cannot be enforced: {error}"
            ) from None
    if request.response_format != "text" and not request.must_call:
        try:
            matchers["response_format"] = _matcher(_json_reply, request, prompt, dialect)
        except Unenforceable as error:
            raise InvalidInput(f"response_format: the schema cannot be enforced: {error}") from None
    return Constraint(matchers) if matchers else None


def _matcher(
    body: Callable[[Lark, ChatRequest, Dialect], str], request: ChatRequest, prompt: Prompt, dialect: Dialect
) -> LLMatcher:
    lark = Lark(dialect.vocabulary)
    source = lark.source(f"{_reasoning(lark, request, prompt, dialect)} {body(lark, request, dialect)}")
    return compile_grammar(source, dialect.vocabulary.grammar_tokenizer())


def _culprit(request: ChatRequest, prompt: Prompt, dialect: Dialect) -> str:
    for tool in request.callable_tools:
        try:
            _matcher(_tool_reply, replace(request, tool_choice=tool), prompt, dialect)
        except Unenforceable:
            return f"the schema of {tool.name}"
    return "the schemas together"


def _json_reply(lark: Lark, request: ChatRequest, dialect: Dialect) -> str:
    return lark.json(enforceable({"type": "object"} if request.json_schema is None else request.json_schema))


def _tool_reply(lark: Lark, request: ChatRequest, dialect: Dialect) -> str:
    bare = request.must_call or request.response_format != "text"
    return (_calls if bare else _prose_or_calls)(lark, request, dialect)


def _reasoning(lark: Lark, request: ChatRequest, prompt: Prompt, dialect: Dialect) -> str:
    tags = dialect.reasoning_tags
    if not tags or not request.reasoning:
        return ""
    thoughts = f"{lark.through(tags.close)} {BLANK_LINES}"
    return thoughts if prompt.opens_reasoning else f"({lark.literal(tags.open)} {thoughts})?"


def _calls(lark: Lark, request: ChatRequest, dialect: Dialect) -> str:
    opener = lark.literal(dialect.tool_format.opener)
    return f"{_optional_tag(lark, dialect)} {opener} {_after_opener(lark, request, dialect)}"


def _prose_or_calls(lark: Lark, request: ChatRequest, dialect: Dialect) -> str:
    tool_format = dialect.tool_format
    if tool_format.opener:
        return either(ANY_TEXT, f"{lark.through(tool_format.opener)} {_after_opener(lark, request, dialect)}")
    # A reply that starts like a call must be one. Further on, it takes a known tool's whole head to open one.
    prose = lark.text_not_starting_with(tool_format.head.partition(":")[0])
    calls = [
        f"{lark.through(tool_format.head_for(tool.name), prose)} {tool_format.after_head(lark, tool)}"
        for tool in request.callable_tools
    ]
    return f"{_optional_tag(lark, dialect)} {either(prose, *calls)}"


def _after_opener(lark: Lark, request: ChatRequest, dialect: Dialect) -> str:
    parallel = request.parallel_tool_calls and not isinstance(request.tool_choice, Tool)
    return dialect.tool_format.calls(lark, request.callable_tools, parallel)


def _optional_tag(lark: Lark, dialect: Dialect) -> str:
    tag = dialect.tool_format.optional_tag
    return f"{lark.literal(tag)}?" if tag in dialect.vocabulary.special else ""

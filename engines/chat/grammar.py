"""The grammar of a whole reply: reasoning, then prose, JSON or tool calls, as the request allows."""

from engines.chat.constraint import Constraint
from engines.chat.dialect import Dialect, Prompt
from engines.chat.lark import ANY_TEXT, Lark, either
from engines.chat.schema import enforceable
from engines.chat.types import ChatRequest, Tool

BLANK_LINES = r"/\n{1,2}/?"


def reply_constraint(request: ChatRequest, prompt: Prompt, dialect: Dialect) -> Constraint | None:
    """None if the reply is free text.

    Calls and JSON are kept apart because both may begin with a brace, and llguidance's lexer, once it
    has taken the longer reading of some text, never goes back to the shorter.
    """
    wants_json = request.response_format != "text"
    must_call = request.tool_choice not in ("auto", "none")
    grammars = {}
    if request.callable_tools:
        lark = Lark(dialect.vocabulary)
        bare = must_call or wants_json
        body = _calls(lark, request, dialect) if bare else _prose_or_calls(lark, request, dialect)
        grammars["tools"] = lark.source(f"{_reasoning(lark, request, prompt, dialect)} {body}")
    if wants_json and not must_call:
        lark = Lark(dialect.vocabulary)
        body = lark.json(
            enforceable({"type": "object"} if request.json_schema is None else request.json_schema)
        )
        grammars["response_format"] = lark.source(f"{_reasoning(lark, request, prompt, dialect)} {body}")
    return Constraint.compile(grammars, dialect.vocabulary.grammar_tokenizer()) if grammars else None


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

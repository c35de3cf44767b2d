"""Rewrites a conversation, losing no text, for templates that are strict about the order of roles."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import takewhile

from engines.chat.types import Message


def simplifications(messages: Sequence[Message]) -> Iterator[list[Message]]:
    """The conversation as it is, then in ever plainer forms, for use until a template takes one."""
    leading = list(takewhile(lambda message: message.role == "system", messages))
    instructions, turns = _merged(leading), list(messages[len(leading) :])
    yield instructions + turns
    yield instructions + _alternating(turns)
    yield instructions + _alternating(_one_call_each(turns))
    yield _alternating(instructions + turns)


def _alternating(messages: list[Message]) -> list[Message]:
    turns = _merged(
        [replace(message, role="user") if message.role == "system" else message for message in messages]
    )
    alternating = [] if turns and turns[0].role == "user" else [Message("user")]
    for turn in turns:
        if turn.role == "user" and alternating and alternating[-1].role == "tool":
            alternating.append(Message("assistant", "..."))  # the user cut in before it could answer
        alternating.append(turn)
    return alternating


def _merged(messages: list[Message]) -> list[Message]:
    runs: list[list[Message]] = []
    for message in messages:
        if runs and runs[-1][-1].role == message.role != "tool" and not runs[-1][-1].tool_calls:
            runs[-1].append(message)
        else:
            runs.append([message])
    return [
        replace(run[-1], content="\n\n".join(filter(None, (part.content for part in run)))) for run in runs
    ]


def _one_call_each(messages: list[Message]) -> list[Message]:
    """Parallel calls as a call and its result, one after the other."""
    rewritten: list[Message] = []
    remaining = messages[::-1]
    while remaining:
        message = remaining.pop()
        if len(message.tool_calls) < 2:
            rewritten.append(message)
            continue
        results: dict[str, list[Message]] = {}
        while remaining and remaining[-1].role == "tool":
            results.setdefault(remaining[-1].tool_call_id, []).append(remaining.pop())
        for index, call in enumerate(message.tool_calls):
            rewritten.append(replace(message if index == 0 else Message("assistant"), tool_calls=(call,)))
            rewritten += results.pop(call.id, [])
        rewritten += [result for unmatched in results.values() for result in unmatched]
    return rewritten

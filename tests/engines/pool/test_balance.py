from collections import Counter
from contextlib import ExitStack

from engines.chat.types import ChatRequest, Message
from engines.ocr.types import OcrRequest
from engines.pool import balance
from engines.pool.balance import Balance

COPIES = {"a", "b", "c"}


def chat(*texts, owner="ann"):
    turns = [Message(("user", "assistant")[number % 2], text) for number, text in enumerate(texts)]
    return ChatRequest((Message("system", "Be brief."), *turns), owner=owner)


def placed(chooser, request, copies=COPIES):
    with chooser.place(request, copies) as copy:
        return copy


def occupy(stack, chooser, copy):
    stack.enter_context(chooser.place(OcrRequest(b""), {copy}))


def test_requests_at_once_spread_evenly_even_if_they_are_the_same():
    for request in (chat("Hi"), OcrRequest(b""), ChatRequest((), raw_prompts=("Once",))):
        chooser = Balance(slots=4)
        with ExitStack() as stack:
            copies = Counter(stack.enter_context(chooser.place(request, COPIES)) for _ in range(6))
        assert copies == dict.fromkeys(COPIES, 2)


def test_idle_copies_take_turns_unless_one_has_read_the_first_message():
    chooser = Balance(slots=4)
    assert {placed(chooser, chat("Hi", owner=owner)) for owner in "xyz"} == COPIES
    assert len({placed(chooser, chat(question)) for question in "xyz"}) == 1


def test_a_turn_goes_to_its_conversations_copy_while_that_has_a_free_slot():
    chooser = Balance(slots=2)
    placed(chooser, chat("1"), {"b"})
    with ExitStack() as stack:
        occupy(stack, chooser, "b")
        assert placed(chooser, chat("1", "2", "3")) == "b"
        assert placed(chooser, chat("1", "edited", "3", "4", "5")) == "b"
        assert placed(chooser, chat("1", "2", "3", owner="bob")) != "b"
        occupy(stack, chooser, "b")
        moved = placed(chooser, chat("1", "2", "3"))
    assert moved != "b"
    assert placed(chooser, chat("1", "2", "3", "4", "5")) == moved


def test_a_conversation_outlives_its_copy():
    chooser = Balance(slots=2)
    placed(chooser, chat("1"), {"dead"})
    assert placed(chooser, chat("1", "2", "3")) in COPIES


def test_the_oldest_conversations_are_forgotten(monkeypatch):
    monkeypatch.setattr(balance, "REMEMBERED_PREFIXES", 3)
    chooser = Balance(slots=2)
    for text in "123":
        placed(chooser, chat(text), {"b"})
    with ExitStack() as stack:
        occupy(stack, chooser, "b")
        assert placed(chooser, chat("3", "reply", "more")) == "b"
        assert placed(chooser, chat("1", "reply", "more")) != "b"

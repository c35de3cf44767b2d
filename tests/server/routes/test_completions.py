"""Raw prompts through HTTP, on the small model."""

import pytest

from tests.support import config_with, serving

PATH = "/v1/completions"
COUNT = "One, two, three, four,"

pytestmark = pytest.mark.filterwarnings("ignore:deprecated")  # as the SDK calls the whole route


@pytest.fixture(scope="module")
def clients():
    with serving(config_with(chat={"context": 512})) as clients:
        yield clients


def body(prompt=COUNT, **fields):
    return {"model": "my/local", "prompt": prompt, "temperature": 0, "seed": 1, "max_tokens": 6} | fields


def complete(clients, *prompt, **fields):
    return clients.sdk.completions.create(**body(*prompt, **fields))


def streamed(clients, *prompt, **fields):
    """The pieces of each choice, by its index."""
    pieces = {}
    for chunk in complete(clients, *prompt, stream=True, **fields):
        for choice in chunk.choices:
            pieces.setdefault(choice.index, []).append(choice)
    return pieces


def test_a_text_is_continued_with_no_template(clients):
    completion = complete(clients, max_tokens=4)
    [choice] = completion.choices
    assert (choice.text, choice.finish_reason, choice.logprobs) == (" five, six,", "length", None)
    assert (completion.object, completion.model) == ("text_completion", "my/local")
    assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (8, 4)


def test_the_default_length_is_openais(clients):
    assert complete(clients, max_tokens=None, logit_bias={"2": -100}).usage.completion_tokens == 16


def test_a_stop_string_ends_it_and_does_not_leak(clients):
    [choice] = complete(clients, stop=", si").choices
    assert (choice.text, choice.finish_reason) == (" five", "stop")
    pieces = streamed(clients, stop=[", si"])[0]
    assert "".join(piece.text for piece in pieces) == " five"
    assert [piece.finish_reason for piece in pieces] == [None] * (len(pieces) - 1) + ["stop"]


def test_choices_come_prompt_by_prompt_and_echo_their_own(clients):
    prompts, fields = [COUNT, "a b c d e f"], {"n": 2, "echo": True, "max_tokens": 1}
    completion = complete(clients, prompts, **fields)
    expected = [f"{COUNT} five"] * 2 + ["a b c d e f g"] * 2
    assert [(choice.index, choice.text) for choice in completion.choices] == list(enumerate(expected))
    assert (completion.usage.prompt_tokens, completion.usage.completion_tokens) == (8 + 6, 4)
    pieces = streamed(clients, prompts, **fields)
    assert ["".join(piece.text for piece in pieces[index]) for index in range(4)] == expected


def test_a_stream_ends_with_usage_on_request(clients):
    *pieces, last = complete(clients, stream=True, max_tokens=2, stream_options={"include_usage": True})
    assert (last.choices, last.usage.total_tokens) == ([], 10)
    assert {(piece.id, piece.usage) for piece in pieces} == {(last.id, None)}


def test_logprobs_place_each_token_in_the_text(clients):
    prompt = "Ґанок 日本語 Ґанок 日本語 Ґанок"
    [choice] = complete(clients, prompt, logprobs=2, max_tokens=10).choices
    scores = choice.logprobs
    assert any("\\x" in token for token in scores.tokens)  # some character spans tokens
    for token, score, best, offset in zip(
        scores.tokens, scores.token_logprobs, scores.top_logprobs, scores.text_offset, strict=True
    ):
        assert len(best) == 2 and best[token] == score == max(best.values())
        assert "\\x" in token or (prompt + choice.text).startswith(token, offset)
    pieces = streamed(clients, prompt, logprobs=2, max_tokens=10)[0]
    assert [offset for piece in pieces for offset in piece.logprobs.text_offset] == scores.text_offset


def test_a_template_written_by_hand_is_the_chat_routes_prompt(clients):
    turns = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Name a fish."}]
    prompt = "".join(f"<|im_start|>{turn['role']}\n{turn['content']}<|im_end|>\n" for turn in turns)
    chat = clients.sdk.chat.completions.create(
        model="my/local", messages=turns, temperature=0, seed=1, max_tokens=6
    )
    raw = complete(clients, prompt + "<|im_start|>assistant\n")
    assert raw.choices[0].text == chat.choices[0].message.content
    assert raw.usage.prompt_tokens == chat.usage.prompt_tokens


@pytest.mark.parametrize(
    ("fields", "opening"),
    [
        ({"prompt": None}, "prompt: Field required"),
        ({"prompt": ""}, "prompt: is empty"),
        ({"prompt": []}, "prompt: should be"),
        ({"prompt": [[1, 2]]}, "prompt: should be"),
        ({"prompt": ["fits", "word " * 600], "stream": True}, "prompt: the prompt is 601 tokens"),
        ({"prompt": "x" * 2_000_000}, "prompt: the prompt is about"),
        ({"prompt": ["a"] * 11, "n": 3}, "prompt: with n, that is 33 choices"),
        ({"suffix": "end"}, "suffix: is not served"),
        ({"best_of": 2}, "best_of: is not served"),
        ({"echo": True, "logprobs": 0}, "echo: is not served"),
        ({"logprobs": 21}, "logprobs"),
        ({"max_tokens": 0}, "max_tokens"),
    ],
)
def test_what_is_not_served_is_refused_by_name(clients, fields, opening):
    assert clients.refusal(PATH, json=body(**fields)).startswith(opening)

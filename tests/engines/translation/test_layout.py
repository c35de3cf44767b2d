import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.translation.layout import find_blocks


def marked(text):
    return "".join(
        f"‹{block.text}›" if block.is_prose and block.text else block.text for block in find_blocks(text)
    )


@pytest.mark.parametrize(
    "expected",
    [
        "‹One.›\r\n\r\n‹Two.›  \n",
        "# ‹Plan›\n‹the rest is text.›",
        "- ‹Buy milk›\n  * ‹and eggs›\n1. ‹Call›\n2) ‹Pay›\n(a) ‹Rest›\n•‹Sleep›\n- [x] ‹Done.›",
        "‹milk›\n‹eggs›\n‹brown bread›",
        "‹Ann Lee›\n‹12 Baker Street›\n‹London›",
        "‹Hi Sam,›\n‹the shop is shut.›",
        "‹Opening hours›\n‹We are shut on Friday.›",
        "> ‹Is it open›\n‹no, it is shut.›",
        "‹name›\t‹price›\n‹red apple›\t‹3›",
        "‹Run this:›\n```sh\nmake it so\n```\n‹Then wait.›",
    ],
)
def test_line_breaks_and_marks_are_kept(expected):
    assert marked(expected.replace("‹", "").replace("›", "")) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The shop is\nshut on Friday.", "‹The shop is shut on Friday.›"),
        ("The shop is shut on\r\nFriday.\r\nSorry.", "‹The shop is shut on Friday.›\r\n‹Sorry.›"),
        (
            "We have written twice this month to Doctor\nSmith.",
            "‹We have written twice this month to Doctor Smith.›",
        ),
        ("> > The shop is\n> > shut.", "> > ‹The shop is shut.›"),
        ("- The shop is\n  shut.\n- Go home.", "- ‹The shop is shut.›\n- ‹Go home.›"),
        ("Крамницю зачи-\nнено до\nсуботи.", "‹Крамницю зачинено до суботи.›"),
        (
            "这家商店因为下个星期要装修所以从星期五开\n始不再营业。",
            "‹这家商店因为下个星期要装修所以从星期五开始不再营业。›",
        ),
    ],
)
def test_a_wrapped_sentence_is_joined(text, expected):
    assert marked(text) == expected


@settings(derandomize=True, deadline=None)
@given(st.text("aB1.,:#*|`•好 \t\r\n\u2028\xa0\x1c", max_size=60))
def test_nothing_but_white_space_is_lost(text):
    assert "".join("".join(block.text for block in find_blocks(text)).split()) == "".join(text.split())

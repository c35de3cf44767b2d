import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engines.translation.layout import find_blocks
from engines.translation.wrapping import Unwrapper

UNWRAPPER = Unwrapper("en", {"well", "known", "no", "thing", "nothing"}.__contains__)


def marked(text):
    blocks = find_blocks(text, UNWRAPPER)
    return "".join(f"‹{block.text}›" if block.is_prose and block.text else block.text for block in blocks)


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
        "~~~\nmake it so\n~~~",
        "‹From: Ann Lee <ann@example.com>›\n‹Sent: Monday, 3 January 2022 10:15›\n‹Subject: Is it open?›",
        "‹Tel: 020 7946 0958›\n‹ann@example.com›\n‹www.example.com›",
        "‹Senior Director of International Sales›\n‹ann@example.com›",
        "‹Hi all›\n‹The shop is shut.›",
        "‹Why the shop on the corner is shut on Friday›\n‹=====›\n‹It is old.›",
        "‹The shop on the corner is shut on Friday 😀›\n‹Come on Monday.›",
        "‹The shop on the corner is shut on Friday.›\n‹Come on Monday.›",
        "‹**Opening hours.**›\n‹we are shut.›",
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
        (
            "We have written twice this month to Mr.\nSmith.",
            "‹We have written twice this month to Mr. Smith.›",
        ),
        ("A well-\nknown no-\nthing, well\xad\nknown.", "‹A well-known nothing, wellknown.›"),
        ("A 5-\nyear Anglo-\nSaxon plan, pages 10-\n12.", "‹A 5-year Anglo-Saxon plan, pages 10-12.›"),
        ("INFOR-\nMATION, infor\u2010\nmation.", "‹INFORMATION, information.›"),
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
    blocks = find_blocks(text, UNWRAPPER)
    assert "".join("".join(block.text for block in blocks).split()) == "".join(text.split())

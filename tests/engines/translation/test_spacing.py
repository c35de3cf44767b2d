import pytest

from engines.translation.spacing import join


@pytest.mark.parametrize(
    ("pieces", "text"),
    [
        ([("你好。", "Hello."), ("", ""), ("再见。", "Bye."), ("😀", "😀")], "Hello. Bye. 😀"),
        ([("Hello.", "你好。"), (" ", " "), ("Bye.", "再见。")], "你好。再见。"),
        ([("「", "("), ("好。", "Good."), ("」", ")")], "(Good.)"),
        ([("<i>", "<i>"), ("Go", "Geh")], "<i>Geh"),
    ],
)
def test_spaces_follow_the_script_of_the_translation(pieces, text):
    assert join(pieces) == text

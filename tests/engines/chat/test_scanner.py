from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from engines.chat.scanner import Scanner

TEXT = st.text("ab<>", max_size=30)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    TEXT, st.lists(TEXT.filter(lambda marker: 0 < len(marker) < 6), max_size=3), st.sets(st.integers(0, 30))
)
def test_text_up_to_the_first_marker_comes_out_however_it_is_cut(text, markers, cuts):
    scanner, written = Scanner(), []
    reading = scanner.until(markers, written.append)
    for start, end in pairwise([0, *sorted(cuts), 30]):
        scanner.unread += text[start:end]
        next(reading, None)
    scanner.ended = True
    next(reading, None)

    expected = text
    for end in range(len(text) + 1):
        if complete := [marker for marker in markers if text[:end].endswith(marker)]:
            expected = text[: end - max(map(len, complete))]
            break
    assert "".join(written) == expected

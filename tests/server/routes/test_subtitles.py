from engines.speech.types import Scores, Segment, Word
from server.routes.subtitles import srt, vtt

SEGMENTS = [
    Segment((Word(text, start, end, 1, ()),), 0, Scores(0, 0, 1, 0))
    for text, start, end in [
        (" Yes.", 0, 0.2),
        (" R&D -->\n\nnow", 0.5, 59.9996),
        (" Так.", 3723.04, 3723.04),
    ]
]


def test_srt():
    assert srt(SEGMENTS) == (
        "1\n00:00:00,000 --> 00:00:00,500\nYes.\n\n"
        "2\n00:00:00,500 --> 00:01:00,000\nR&D --> now\n\n"
        "3\n01:02:03,040 --> 01:02:04,040\nТак.\n\n"
    )


def test_vtt():
    assert vtt(SEGMENTS) == (
        "WEBVTT\n\n"
        "00:00:00.000 --> 00:00:00.500\nYes.\n\n"
        "00:00:00.500 --> 00:01:00.000\nR&amp;D --&gt; now\n\n"
        "01:02:03.040 --> 01:02:04.040\nТак.\n\n"
    )

import base64
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from faster_whisper import decode_audio

from scripts.quality.sounds import RATE, joined, silence, wav, without_speech
from scripts.quality.speech import word_error_rate, words
from tests.engines.speech.forms import BARE_MP3, FORMS
from tests.engines.speech.voices import SENTENCE, mp3, spoken
from tests.support import config_with, serving, shared_file

PATH = "/v1/audio/transcriptions"
SECOND_SENTENCE = "Please call me back tomorrow morning."
GERMAN = "Guten Morgen. Vielen Dank. Ich habe keine Zeit. Ich bin in Deutschland."
STORY = [
    f"{who} {what} {when}"
    for who, what, when in zip(
        ["My brother", "The teacher", "Our doctor", "A young woman", "The president"] * 3,
        ["opened the window", "went to the market", "called the police"] * 5,
        ["in the morning", "after dinner", "last summer", "on Sunday"] * 4,
        strict=False,
    )
]


@pytest.fixture(scope="module")
def server():
    with serving(config_with(speech={})) as clients:
        yield clients


def transcribe(server, file, **options):
    return server.sdk.audio.transcriptions.create(model="whisper-1", file=file, **options)


def post(server, file, **fields):
    return server.http.post(PATH, files={"file": file}, data=fields).raise_for_status()


def two_sentences():
    """Returns the file and when each sentence starts and ends."""
    first, second = spoken(), spoken(SECOND_SENTENCE)
    times = np.cumsum([2, len(first) / RATE, 40, len(second) / RATE])
    return wav(joined([silence(2), first, second], [0, 40, 3])), list(times)


def test_a_form_gives_json(server):
    answer = post(server, wav(spoken()), translate="false").json()
    assert words(answer["text"]) == words(SENTENCE)
    assert answer["language"] == "en"
    assert answer["duration"] == pytest.approx(len(spoken()) / RATE, abs=0.001)


def test_a_json_body_gives_text(server):
    audio = "data:audio/wav;base64," + base64.encodebytes(wav(spoken())).decode()
    body = {"audio_base64": audio, "filename": "a.ogg", "mime_type": "image/png", "response_format": "text"}
    assert words(server.http.post(PATH, json=body).text) == words(SENTENCE)


@pytest.mark.parametrize(
    ("form", "name", "mime_type"),
    [
        ("8 kHz", "call.mp3", "audio/mpeg"),
        ("left channel silent", "blob", "application/octet-stream"),
        ("8-bit", "notes.txt", "text/plain"),
        ("24-bit and faint", "a.m3u8", "application/vnd.apple.mpegurl"),
        ("float on the scale of integers", "запис", None),
        ("mu-law", "../../a.flac", None),
        ("MP3 with cover art", "a.wav", "audio/wav"),
        ("WebM from a browser", "a.wav", "audio/wav"),
        ("M4A", "a", ""),
    ],
)
def test_a_file_is_judged_by_its_content(server, form, name, mime_type):
    assert words(transcribe(server, (name, FORMS[form](spoken()), mime_type)).text) == words(SENTENCE)


def test_silence_and_noise_give_no_text(server):
    clips = {"no samples": silence(0), "one sample": np.ones(1), **dict(without_speech(seed=1))}
    texts = {
        name: post(server, wav(sound), prompt="Thank you.").json()["text"] for name, sound in clips.items()
    }
    assert texts == dict.fromkeys(clips, "")


@pytest.mark.parametrize(("response_format", "expected"), [("text", ""), ("srt", ""), ("vtt", "WEBVTT\n\n")])
def test_silence_in_other_formats(server, response_format, expected):
    assert transcribe(server, wav(silence(1)), response_format=response_format) == expected


def test_the_language_is_detected_from_the_speech_after_a_long_silence(server):
    speech = decode_audio(str(shared_file("data/speech/uk/asterisk-vm-nobox.wav")))
    answer = transcribe(server, wav(np.r_[silence(35), speech]), response_format="verbose_json")
    assert answer.language == "ukrainian"
    assert "не можете відповісти" in answer.text
    assert answer.segments[0].start == pytest.approx(35, abs=0.4)


@pytest.mark.parametrize(("pauses", "seconds"), [((0.5, 2, 10), 90), (None, 40)], ids=["pauses", "no pause"])
def test_a_long_recording_is_whole(server, pauses, seconds):
    text = " and ".join(STORY)
    sound = joined([spoken(sentence) for sentence in STORY], pauses) if pauses else spoken(text)
    assert len(sound) > seconds * RATE
    heard = transcribe(server, wav(sound)).text
    assert words(heard)[-7:] == words(text)[-7:]
    assert word_error_rate([" ".join(STORY) if pauses else text], [heard]) < 5


def test_what_is_truly_said_many_times_is_kept(server):
    heard = transcribe(server, wav(joined([spoken(SECOND_SENTENCE)] * 6, [0.5]))).text
    assert words(heard) == words(SECOND_SENTENCE) * 6


@pytest.mark.parametrize(("tag", "expected"), [("", ""), ("auto", ""), ("EN", "en"), (" en-US", "en")])
def test_the_language_is_given_or_left_to_detection(server, tag, expected):
    assert post(server, wav(silence(1)), language=tag).json()["language"] == expected


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # the SDK's own, for the translations call
def test_translation_into_english(server):
    file = wav(spoken(GERMAN, "de"))
    plain = post(server, file, translate="false").json()
    assert (plain["language"], "deutschland" in words(plain["text"])) == ("de", True)
    translated = post(server, file, translate="true").json()["text"]
    assert "germany" in words(translated)
    answer = server.sdk.audio.translations.create(
        model="whisper-1", file=file, response_format="verbose_json"
    )
    assert (answer.text, answer.language, answer.task) == (translated, "english", "translate")
    assert "".join(segment.text for segment in answer.segments).strip() == translated


def test_a_prompt_sets_the_spelling(server):
    file = wav(spoken("My name is Steven, and this is my friend Catherine."))
    for spelling in (["Stephen", "Kathryn"], ["Steven", "Catherine"]):
        prompt = "A long introduction. " * 100 + "Hello, {}. Hello, {}.".format(*spelling)
        text = transcribe(server, file, prompt=prompt).text
        assert all(name in text for name in spelling)


def test_segments_and_words_are_timed_in_the_recording(server):
    file, times = two_sentences()
    answer = transcribe(
        server, file, response_format="verbose_json", timestamp_granularities=["word", "segment"]
    )
    type(answer).model_validate(answer.model_dump())  # the SDK does not check by itself
    assert [words(segment.text) for segment in answer.segments] == [words(SENTENCE), words(SECOND_SENTENCE)]
    assert [time for s in answer.segments for time in (s.start, s.end)] == pytest.approx(times, abs=0.3)
    assert " ".join(word.word for word in answer.words) == answer.text
    assert all(a.start < a.end <= b.start for a, b in pairwise(answer.words))


@pytest.mark.parametrize(("response_format", "point"), [("srt", ","), ("vtt", r"\.")])
def test_subtitles(server, response_format, point):
    file, times = two_sentences()
    text = transcribe(server, file, response_format=response_format)
    clocks = [float(f"{whole}.{part}") for whole, part in re.findall(rf"00:00:(\d\d){point}(\d\d\d)", text)]
    assert clocks == pytest.approx(times, abs=0.3)
    assert SECOND_SENTENCE in text.splitlines()


def test_unlike_requests_run_together_and_each_gets_its_own_answer(server):
    requests = [
        (SENTENCE, {"temperature": 0.02}),
        ("Thank you very much.", {"prompt": "Good evening."}),
        (SECOND_SENTENCE, {"temperature": 1e-30}),
    ]
    with ThreadPoolExecutor(3) as pool:
        answers = pool.map(
            lambda r: transcribe(server, wav(spoken(r[0])), response_format="verbose_json", **r[1]), requests
        )
    for (text, options), answer in zip(requests, answers, strict=True):
        assert words(answer.text) == words(text)
        assert answer.segments[0].temperature == pytest.approx(options.get("temperature", 0))


def test_an_upload_never_reaches_the_disk(server, monkeypatch):
    monkeypatch.delattr(tempfile, "TemporaryFile")
    assert post(server, wav(silence(60))).json()["duration"] == 60


def test_capabilities_name_the_languages(server):
    entries = {entry["id"]: entry for entry in server.http.get("/v1/capabilities").json()["data"]}
    assert len(entries["speech_to_text"]["languages"]) == 99


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("language", "xx"),
        ("response_format", "diarized_json"),
        ("translate", "perhaps"),
        ("temperature", "1.5"),
        ("temperature", "nan"),
        ("timestamp_granularities[]", "letter"),
        ("stream", "true"),
        ("prompt", "a" * 65_537),
    ],
    ids=lambda value: value[:25],
)
def test_a_bad_option_is_named(server, field, value):
    assert server.refusal(PATH, files={"file": wav(silence(1))}, data={field: value}).startswith(
        field.strip("[]")
    )


def test_a_bad_file_is_refused_with_the_cause(server):
    six_hours = mp3(silence(60), 8_000, options=BARE_MP3, codec_options={"b": "8000"}) * 360
    for content, cause in [
        (b"Only text, whatever the name says.", "file: is not audio"),
        (b"#EXTM3U\n#EXT-X-TARGETDURATION:9\n#EXTINF:9,\na.mp3\n", "playlists are not followed"),
        (b"", "file: the file is empty"),
        (bytes(23 * 2**20 + 1), "the limit is 23 MiB"),
        (six_hours, "duration limit of 3 hours"),
    ]:
        assert cause in server.refusal(PATH, files={"file": ("a.wav", content, "audio/wav")})


def test_a_file_of_the_largest_size_is_accepted(server):
    file = wav(np.zeros((23 * 2**20 - 44) // 2), 384_000)
    assert (len(file), post(server, file).json()["text"]) == (23 * 2**20, "")


@pytest.mark.parametrize(
    ("request_parts", "cause"),
    [
        ({"files": {"audio": b"x"}}, "file: Field required"),
        ({"files": {"file": (None, "talk.wav")}}, "file=@PATH"),
        ({"files": [("file", b"x"), ("file", b"y")]}, "Too many files"),
        ({"data": {"file": "talk.wav"}}, "multipart form"),
        ({"content": b"RIFF\xff", "headers": {"Content-Type": "audio/wav"}}, "multipart form"),
        ({"content": b"x", "headers": {"Content-Type": "multipart/form-data"}}, "Missing boundary"),
        ({"content": b"x" * 99, "headers": {"Content-Type": "multipart/form-data; boundary=b"}}, "multipart"),
        ({"json": {}}, "audio_base64: Field required"),
        ({"json": {"audio_base64": "dGV4dA=="}}, "audio_base64: is not audio"),
        ({"json": {"audio_base64": "dGV4dA==", "translate": "false"}}, "translate: "),
    ],
)
def test_a_bad_body_is_refused_with_the_cause(server, request_parts, cause):
    assert cause in server.refusal(PATH, **request_parts)

"""Each tab, on the real small models."""

import io
import json
import re

import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFont
from playwright.sync_api import expect

from tests.server.web.visit import AWKWARD, MARKUP
from tests.support import config_with, serving, wait_until

AWKWARD_NAME = '-<img src=x> it\'s "$HOME";type=a,b\\ так'
END_OF_TURN = {"0": -100, "2": -100}  # in SmolLM2's vocabulary
LINES = {"Opening hours": (60, 50), "Closed on Sunday": (260, 260)}


@pytest.fixture(scope="module")
def server(browser):
    with serving(config_with(chat={}, embeddings={}, speech={}, ocr={}, translation={})) as clients:
        yield clients


@pytest.fixture
def page(visit, server):
    return visit.open(server.url)


def steer(page, **fields):
    """The page leaves sampling to the server, which would make each run of a test another."""

    def with_fields(route):
        route.continue_(post_data=json.dumps(route.request.post_data_json | {"temperature": 0} | fields))

    page.route("**/chat/completions", with_fields)


def notice():
    image = Image.new("RGB", (800, 400), "white")
    for text, corner in LINES.items():
        ImageDraw.Draw(image).text(corner, text, "black", ImageFont.load_default(52))
    return image


def saved(image, kind, **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def test_chat_answers_with_its_speed(visit, page):
    steer(page, max_tokens=48, logit_bias=END_OF_TURN)
    visit.send("What is the capital of France?")
    visit.finished()
    expect(visit.shown(".answer")).to_contain_text("Paris")
    expect(visit.shown(".figures")).to_contain_text(re.compile(r"^[\d.]+ tokens/s · 48 tokens · first after"))
    visit.assert_fits_a_phone()


def test_the_stop_button_ends_a_stream_and_keeps_its_text(visit, page, server):
    steer(page, logit_bias=END_OF_TURN)
    visit.send("Tell a long story.")
    expect(visit.shown(".figures")).to_contain_text("tokens/s")
    expect(page.locator("#strip li").first).to_contain_text("1/4 running")
    visit.press("Stop")
    expect(visit.shown(".figures")).to_contain_text("stopped")
    wait_until(lambda: server.http.get("/v1/models").json()["data"][0]["inflight"] == 0)
    page.get_by_label("Message").fill("Go on.")
    kept = json.dumps(visit.shown(".answer").text_content(), ensure_ascii=False)
    assert f'"assistant", "content": {kept}' in page.locator("#curl").text_content()


def test_a_dropped_recording_is_transcribed_as_its_snippets_do(visit, page, speech_file, tmp_path):
    name = f"{AWKWARD_NAME}.wav"
    visit.give("drop", name, "audio/wav", speech_file.read_bytes())
    visit.finished()
    expect(visit.shown(".segments")).to_contain_text(re.compile("morning", re.IGNORECASE))
    expect(visit.shown(".file a")).to_have_text(name)
    visit.shown(".segments button").first.click()
    page.wait_for_function("() => document.querySelector('audio').played.length")

    visit.shown("select").select_option(label="English")
    page.get_by_label("Translate into English").check()
    (tmp_path / name).write_bytes(speech_file.read_bytes())
    curl, python = visit.run_snippets(tmp_path)
    assert json.loads(curl)["task"] == "translate"
    assert json.loads(curl)["text"] + "\n" == python
    assert "morning" in python.lower()
    visit.assert_fits_a_phone()


def test_the_microphone_is_recorded_transcribed_and_saved(visit, page):
    page.context.grant_permissions(["microphone"])
    visit.tab("Speech")
    visit.shown("select").select_option(label="English")
    visit.press("Record")
    visit.press(re.compile(r"Finish (?!0:0[0-3])"))
    expect(visit.shown(".segments")).to_contain_text(re.compile("morning|london", re.IGNORECASE))
    with page.expect_download() as download:
        visit.shown(".file a").click()
    assert download.value.path().read_bytes().startswith(b"\x1aE\xdf\xa3")  # WebM
    assert f"file=@{download.value.suggested_filename} " in page.locator("#curl").text_content()


def test_a_pasted_photo_gets_its_boxes_where_its_text_is(visit, page, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6  # as a phone stores it: on its side
    photo = saved(notice().transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)
    name = f"{AWKWARD_NAME}.jpg"
    visit.give("paste", name, "image/jpeg", photo)
    visit.finished()
    assert visit.shown(".text").text_content().split() == " ".join(LINES).split()
    expect(page.locator("main img")).to_have_count(1)

    picture = visit.shown("img").bounding_box()
    scale = notice().width / picture["width"]
    for polygon, corner in zip(visit.shown("polygon").all(), LINES.values(), strict=True):
        box = polygon.bounding_box()
        assert [(box[axis] - picture[axis]) * scale for axis in "xy"] == pytest.approx(corner, abs=25)

    (tmp_path / name).write_bytes(photo)
    curl, python = visit.run_snippets(tmp_path)
    assert json.loads(curl)["text"] == python.rstrip() == visit.shown(".text").text_content()
    visit.assert_fits_a_phone()


def test_each_page_of_a_pdf_gets_a_sheet(visit, page):
    pdf = saved(notice(), "PDF", save_all=True, append_images=[notice()], resolution=300)
    visit.give("drop", "two.pdf", "application/pdf", pdf)
    visit.finished()
    expect(visit.shown(".sheet")).to_have_count(2)
    expect(visit.shown(".sheet text")).to_have_text([*LINES, *LINES])


def test_translation_keeps_markup_as_text_and_its_snippets_quote_anything(visit, page, tmp_path):
    visit.tab("Translate")
    visit.shown("[name=target]").select_option(label="French")
    visit.shown("textarea").fill("The house is small.\n\n<b>Good morning.</b>")
    visit.press("Translate")
    visit.finished()
    expect(visit.shown(".result")).to_contain_text(re.compile(r"maison.*<b>", re.DOTALL))
    expect(visit.shown(".summary")).to_contain_text("English to French")

    visit.shown("[name=source]").select_option(label="French")  # so the text comes back as it was sent
    visit.shown("textarea").fill(AWKWARD)
    curl, python = visit.run_snippets(tmp_path)
    assert json.loads(curl)["text"] == python.removesuffix("\n") == AWKWARD
    visit.assert_fits_a_phone()


def test_sentences_are_ranked_as_the_snippets_rank_them(visit, page, tmp_path):
    visit.tab("Compare")
    others = [MARKUP * 3, "A kitten is asleep.", "", "The cat sleeps."]
    visit.shown("input").fill("The cat sleeps.")
    visit.shown("textarea").fill("\n".join(others))
    visit.press("Compare")
    visit.finished()
    texts, scores = (visit.shown(f".ranking {part}").all_text_contents() for part in ("span", "data"))
    assert (texts, scores[0]) == (["The cat sleeps.", "A kitten is asleep.", MARKUP * 3], "1.00")
    curl, python = visit.run_snippets(tmp_path)
    assert len(json.loads(curl)["data"]) == 4
    assert python.splitlines() == [f"{score} {text}" for score, text in zip(scores, texts, strict=True)][::-1]
    visit.assert_fits_a_phone()


def test_every_tab_works_by_keyboard_alone(visit, page, speech_file):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def back_to_the_tabs():
        for _ in range(12):
            keys("Shift+Tab")
            if page.locator("#tabs :focus").count():
                return

    def choose(file):
        assert page.locator("[name=choose]:focus").count() == 1
        with page.expect_file_chooser() as chooser:
            keys("Enter")
        chooser.value.set_files(file)

    page.on("filechooser", lambda _: None)  # or a key press can come before interception begins
    steer(page, max_tokens=2)
    expect(page.get_by_label("Message")).to_be_visible()
    keys("Tab", "Tab", "Tab", "Tab", "H", "i", "Shift+Enter", "!", "Enter")
    expect(visit.shown(".figures")).to_contain_text("2 tokens")
    assert visit.shown(".question").text_content() == "Hi\n!"

    back_to_the_tabs()
    keys("ArrowRight", "Tab", "Tab")
    choose(speech_file)
    expect(visit.shown(".segments li")).not_to_have_count(0)

    back_to_the_tabs()
    keys("ArrowRight", "Tab", "Tab")
    choose({"name": "notice.png", "mimeType": "image/png", "buffer": saved(notice(), "PNG")})
    expect(visit.shown(".text")).to_contain_text("Sunday")

    back_to_the_tabs()
    keys("ArrowRight", "Tab", "Tab", "Tab", "R", "Tab", "Control+Enter")
    expect(visit.shown(".summary")).to_contain_text("English to Romanian")

    back_to_the_tabs()
    keys("End", "Tab", "Tab", "Enter")
    expect(visit.shown(".ranking li").first).to_contain_text("How do I reset my login?")
    keys("Tab", "Tab", "Tab", "ArrowLeft")
    expect(page.locator("#python")).to_be_visible()

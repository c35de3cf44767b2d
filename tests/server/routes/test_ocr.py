"""Both backends through HTTP. The paddleocr nets that tests can have read no Cyrillic."""

import base64
import json
import re

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageDraw, ImageFilter, ImageOps

from scripts.quality import ocr_nets
from scripts.quality import ocr_pages as pages
from scripts.quality.ocr import character_error_rate, recognise, word_f1
from tests.support import config_with, serving, shared_file

LINES = ["The harbour opens at seven", "Bring your ticket and a coat"]
TEXT = "\n".join(LINES)
ENGLISH = (
    "The ferry leaves the northern pier every morning and reaches the island before noon. Passengers who "
    "travel with bicycles should board first, because the lower deck fills quickly in summer. Hot meals are "
    "served until the coast comes into view, and the crew will gladly point out the old lighthouse. Return "
    "tickets stay valid for a month, unless a storm closes the harbour for more than three days."
)
UKRAINIAN = (
    "Пором відходить від північного причалу щоранку і прибуває на острів ще до полудня. Пасажири з "
    "велосипедами заходять першими, бо влітку нижня палуба швидко заповнюється. Гарячі страви подають, "
    "доки не з'явиться берег, а екіпаж охоче покаже старий маяк та його подвір'я."
)


@pytest.fixture(scope="module")
def tesseract():
    with serving(config_with(ocr={"threads": 1})) as clients:
        yield clients


@pytest.fixture(scope="module")
def paddle(tmp_path_factory):
    nets = ocr_nets.lay_out(tmp_path_factory.mktemp("nets"))
    with serving(config_with(ocr={**nets, "threads": 1})) as clients:
        yield clients


@pytest.fixture(params=["tesseract", "paddle"])
def read(request):
    clients = request.getfixturevalue(request.param)
    return lambda image: recognise(clients.http, image)


def page():
    return pages.render(LINES, margin=30)


def ink_on_nothing(tone):
    image = Image.new("RGBA", page().size, (tone, tone, tone, 0))
    image.putalpha(ImageOps.invert(page()))
    return image


def red_on_green():
    """Both are the same tone of grey."""
    return ImageOps.colorize(page(), "red", "green")


def grainy(deviation):
    grain = np.random.default_rng(0).normal(200, deviation, (700, 600))
    return Image.fromarray(grain.clip(0, 255).astype(np.uint8))


def dusty(specks):
    sheet = Image.new("L", (900, 900), 255)
    for x, y in np.random.default_rng(0).integers(0, 900, (specks, 2)).tolist():
        sheet.paste(0, (x, y, x + 5, y + 5))
    return sheet


def lines_of(result):
    return [line["text"] for line in result["lines"]]


def assert_boxes_fit_the_ink(result, image):
    ink = np.asarray(image.convert("L")) < 128
    covered = Image.new("1", image.size)
    for line in result["lines"]:
        ImageDraw.Draw(covered).polygon([tuple(corner) for corner in line["box"]], fill=1)
    assert np.asarray(covered)[ink].mean() > 0.99
    assert np.asarray(covered).sum() < 12 * ink.sum()


def test_the_answer_has_lines_with_boxes_and_confidence(read):
    result = read(page())
    assert (result["text"], lines_of(result)) == (TEXT, LINES)
    assert result["pages"] == [{"width": page().width, "height": page().height}]
    assert all(line["page"] == 1 and 0.9 < line["confidence"] <= 1 for line in result["lines"])
    assert_boxes_fit_the_ink(result, page())


@pytest.mark.parametrize(("backend", "languages"), [("tesseract", ["uk", "en"]), ("paddle", ["en"])])
def test_capabilities_name_the_languages_that_the_model_has(request, backend, languages):
    clients = request.getfixturevalue(backend)
    [entry] = [entry for entry in clients.http.get("/v1/capabilities").json()["data"] if entry["id"] == "ocr"]
    assert entry["languages"] == languages
    assert recognise(clients.http, page())["model"] == entry["model"]


@pytest.mark.parametrize("font", pages.FONTS[:5])
def test_each_word_is_in_its_own_alphabet(tesseract, font):
    line = "Ґанок, їжак, Європа, сорока, copy"
    assert recognise(tesseract.http, pages.render([line], font, 32))["text"] == line


def test_signs_that_the_ukrainian_model_lacks(tesseract):
    lines = ["Наказ № 15 від 3 травня — знижка 14% на аґрус", "Гроші за ґрунт надішліть на info@example.com"]
    assert lines_of(recognise(tesseract.http, pages.render(lines, size=32))) == lines


@pytest.mark.parametrize(
    "text", [UKRAINIAN, f"{UKRAINIAN[:82]} {ENGLISH[:84]} {UKRAINIAN[83:]}"], ids=["uk", "mixed"]
)
@pytest.mark.parametrize("font", pages.FONTS[:3])
def test_ukrainian_pages_and_photos_of_them(tesseract, text, font):
    clean = pages.render(pages.wrap(text, 800, font), font)
    for image in (clean, pages.photographed(clean, seed=7)):
        assert character_error_rate(recognise(tesseract.http, image)["text"], text) <= 2


@pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda: pages.encode(ink_on_nothing(0)), id="black on transparency"),
        pytest.param(lambda: pages.encode(ink_on_nothing(255)), id="white on transparency"),
        pytest.param(lambda: pages.encode(ImageOps.colorize(page(), "wheat", "navy")), id="light on dark"),
        pytest.param(
            lambda: pages.encode(ImageOps.colorize(page(), "red", "ivory").quantize(16)), id="palette"
        ),
        pytest.param(lambda: pages.encode(red_on_green(), "JPEG"), id="red on green"),
        pytest.param(lambda: pages.encode(red_on_green(), "PDF", resolution=300), id="the same in a PDF"),
        pytest.param(lambda: pages.encode(page().convert("CMYK"), "JPEG"), id="CMYK"),
        pytest.param(lambda: pages.encode(page().point(lambda tone: 185 + tone // 4)), id="faded"),
    ],
)
def test_colours_do_not_matter(read, make):
    assert read(make())["text"] == TEXT


def test_dark_and_light_parts_of_one_screen(read):
    screen = Image.new("L", (900, 600), 255)
    screen.paste(30, (0, 0, 900, 200))
    screen.paste(70, (60, 480, 330, 530))
    pages.write(screen, (60, 80), ["Account settings"], size=40, fill=255)
    pages.write(screen, (60, 300), LINES)
    pages.write(screen, (100, 490), ["Save changes"], fill=255)
    assert lines_of(read(screen)) == ["Account settings", *LINES, "Save changes"]


def test_the_rounded_corners_of_a_button_are_not_letters(read):
    screen = Image.new("L", (600, 400), 255)
    pages.write(screen, (300, 200), LINES, size=13)
    ImageDraw.Draw(screen).rounded_rectangle((300, 320, 400, 346), 5, fill=85)
    pages.write(screen, (312, 326), ["Save changes"], size=13, fill=255)
    assert lines_of(read(screen))[2:] == ["Save changes"]


def test_a_title_bar_does_not_lower_the_confidence(read):
    screen = Image.new("L", (1920, 1080), 255)
    screen.paste(85, (0, 0, 1920, 35))
    pages.write(screen, (12, 10), ["File   Edit   View   Help"], size=13, fill=255)
    pages.write(screen, (300, 200), ["Connection settings"], size=13)
    result = read(screen)
    assert lines_of(result) == ["File Edit View Help", "Connection settings"]
    assert result["confidence"] > 0.9


def test_dotted_leaders_are_not_taken_for_a_dusty_page(read):
    contents = pages.render([f"{number} Timetable {'.' * 60} 12" for number in ("1.2", "3.4", "5.6")])
    assert re.findall(r"\d\.\d Timetable", read(contents)["text"]) == [
        f"{number} Timetable" for number in ("1.2", "3.4", "5.6")
    ]


def test_print_shows_through_noise_and_dust(read):
    for sheet in (grainy(25), dusty(100)):
        sheet.paste(0, (40, 200), ImageOps.invert(page()))
        assert word_f1(read(sheet)["text"], TEXT) > 0.9


def test_exif_rotation_applies_to_the_boxes_too(read):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    result = read(pages.encode(page().rotate(90, expand=True), "JPEG", exif=exif))
    assert result["text"] == TEXT
    assert_boxes_fit_the_ink(result, page())


@pytest.mark.parametrize("degrees", [90, 180, 270, 2, -7, 35, 184])
def test_a_turned_page_is_read_upright_and_boxed_where_it_lies(read, degrees):
    turned = page().rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255)
    result = read(turned)
    assert result["text"] == TEXT
    assert_boxes_fit_the_ink(result, turned)
    (x, y), (right_x, right_y), *_ = result["lines"][0]["box"]
    assert abs((np.degrees(np.arctan2(y - right_y, right_x - x)) - degrees + 180) % 360 - 180) < 2


@pytest.mark.parametrize(
    ("size", "height", "text"),
    [
        ((1500, 250), 110, "Northern pier closed"),
        ((700, 50), 30, "Return tickets stay valid for a month"),
        ((300, 60), 36, "8906 6088"),
    ],
)
def test_a_strip_is_read_and_not_flipped(read, size, height, text):
    strip = Image.new("L", size, 255)
    pages.write(strip, (size[0] // 2, size[1] // 2), [text], size=height, anchor="mm")
    assert read(strip)["text"] == text


@pytest.mark.parametrize(("word", "size"), [("harbour", 20), ("TOTAL", 40), ("summer", 150), ("42", 32)])
def test_one_word_with_no_margin(read, word, size):
    image = pages.render([word], size=size)
    assert read(image.crop(ImageOps.invert(image).getbbox()))["text"] == word


def test_a_very_long_line_is_whole(read):
    assert character_error_rate(read(pages.render([ENGLISH], size=20, margin=20))["text"], ENGLISH) < 0.5


def test_typewritten_columns_keep_their_lines_whole(tesseract):
    image, text = pages.two_columns("Розклад", UKRAINIAN, pages.MONO)
    assert character_error_rate(recognise(tesseract.http, image)["text"], text) < 2


@pytest.mark.parametrize("photograph", [False, True])
def test_columns_are_read_one_after_the_other(read, photograph):
    image, text = pages.two_columns("Crossing to the island by the morning ferry", ENGLISH)
    assert character_error_rate(read(pages.photographed(image, 3) if photograph else image)["text"], text) < 2


@pytest.mark.parametrize("photograph", [False, True])
def test_a_receipt_is_read_row_by_row(read, photograph):
    items = ["Rye bread with seeds", "Butter", "Sparkling mineral water", "Green tea", "Paper bag", "Total"]
    image, text = pages.receipt(items, seed=1, font=pages.SANS)
    assert read(pages.photographed(image, 3) if photograph else image)["text"] == text


def test_a_ruled_table_is_read_row_by_row(read):
    rows = [["Route", "Leaves", "Seats"], ["Island", "08:30", "124"], ["Lighthouse", "14:15", "7"]]
    table = Image.new("L", (700, 200), 255)
    for row, cells in enumerate(rows):
        for column, cell in enumerate(cells):
            x, y = 20 + 220 * column, 40 + 36 * row
            ImageDraw.Draw(table).rectangle((x, y, x + 220, y + 36), outline=0)
            pages.write(table, (x + 8, y + 4), [cell])
    assert lines_of(read(table)) == [" ".join(cells) for cells in rows]


def test_paragraphs_are_parted_by_a_blank_line(read):
    lines = [*LINES, "", *reversed(LINES)]
    assert read(pages.render(lines))["text"] == "\n".join(lines)


def test_eight_point_print_on_an_a4_scan(read):
    sheet = Image.new("L", (2480, 3508), 255)
    pages.write(sheet, (150, 200), ["Terms of carriage"], size=140)
    for top in (700, 3200):
        pages.write(sheet, (150, top), pages.wrap(ENGLISH, 2180, pages.SERIF, 33), pages.SERIF, 33)
    assert character_error_rate(read(sheet)["text"], f"Terms of carriage {ENGLISH} {ENGLISH}") < 1


def test_tiny_print_on_a_large_image_is_not_shrunk_away(read):
    wall = Image.new("L", (4200, 1400), 255)
    pages.write(wall, (200, 200), ["Timetable"], size=160)
    pages.write(wall, (1950, 680), LINES, size=15)
    assert lines_of(read(wall)) == ["Timetable", *LINES]


@pytest.mark.parametrize("file_format", ["PNG", "JPEG", "WEBP", "BMP", "GIF", "HEIF", "AVIF", "TIFF", "PDF"])
def test_formats(tesseract, file_format):
    pillow_heif.register_heif_opener()
    assert recognise(tesseract.http, pages.encode(page().convert("RGB"), file_format))["text"] == TEXT


@pytest.mark.parametrize("file_format", ["TIFF", "PDF"])
def test_every_page_is_read(read, file_format):
    first, *rest = (pages.render([line]) for line in (LINES[0], " ", LINES[1]))
    result = read(pages.encode(first, file_format, save_all=True, append_images=rest, resolution=300))
    assert result["text"] == "\n\n".join(LINES)
    assert ([line["page"] for line in result["lines"]], len(result["pages"])) == ([1, 3], 3)
    assert result["confidence"] > 0.9


@pytest.mark.parametrize(
    "blank",
    [
        Image.new("L", (800, 600), 255),
        Image.new("RGB", (1, 1)),
        Image.new("RGBA", (3000, 2)),
        pages.photographed(Image.new("L", (800, 600), 255), seed=1),
        grainy(25),
        dusty(40),
    ],
    ids=["white", "one pixel", "transparent sliver", "photo", "noise", "dust"],
)
def test_a_blank_image_has_no_text(read, blank):
    result = read(blank)
    assert (result["text"], result["lines"]) == ("", [])


def test_thick_dust_leaves_a_stray_letter_at_most(read):
    assert len(read(dusty(900))["text"]) <= 1


def test_any_scrap_of_a_page_gets_an_answer_with_boxes_inside_it(read):
    sheet = pages.photographed(pages.render(pages.wrap(ENGLISH, 500)), seed=2)
    chance = np.random.default_rng(0)
    for width, height in np.rint(2 ** chance.uniform(0, 7.5, (25, 2))).astype(int).tolist():
        left, top = chance.integers(100, 400, 2).tolist()
        for line in read(sheet.crop((left, top, left + width, top + height)))["lines"]:
            assert all(0 <= x <= width and 0 <= y <= height for x, y in line["box"])


def test_a_note_along_the_margin_comes_last(paddle):
    sheet = pages.render(pages.wrap(ENGLISH, 700), margin=90)
    sheet.paste(pages.render(["Printed in March"], margin=10).rotate(90, expand=True), (10, 150))
    assert lines_of(recognise(paddle.http, sheet)) == [*pages.wrap(ENGLISH, 700), "Printed in March"]


def test_a_picture_does_not_disturb_the_text_around_it(read):
    sheet = Image.new("L", (800, 620), 255)
    blotches = np.random.default_rng(0).integers(0, 256, (10, 20), np.uint8)
    sheet.paste(Image.fromarray(blotches).resize((600, 300), Image.Resampling.BICUBIC), (60, 150))
    for top in (60, 465):
        pages.write(sheet, (60, top), LINES)
    assert lines_of(read(sheet)) == LINES * 2


def test_screenshot_sized_print(read):
    assert (
        character_error_rate(read(pages.render(pages.wrap(ENGLISH, 450, size=11), size=11))["text"], ENGLISH)
        < 2
    )


def test_confidence_falls_on_what_cannot_be_read(read):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (300, 400), np.uint8))
    for unreadable in (page().filter(ImageFilter.GaussianBlur(5)), noise):
        assert read(unreadable)["confidence"] < 0.6


@pytest.mark.parametrize(
    "write",
    [
        lambda file: base64.encodebytes(file).decode(),
        lambda file: f"data:image/png;base64,{base64.b64encode(file).decode()}",
    ],
    ids=["line breaks", "data URL"],
)
def test_base64_as_tools_write_it_through_the_sdk(tesseract, write):
    body = {"model": "anything", "image_base64": write(pages.encode(page()))}
    assert tesseract.sdk.post("/ocr", body=body, cast_to=object)["text"] == TEXT


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (None, "required"),
        (5, "base64 string"),
        ("", "empty"),
        ("not base64!", "not valid base64"),
        (b"plain text", "not an image.*PNG, JPEG"),
        (pages.encode(page())[:900], "cut short"),
        (
            b"BM"
            + bytes(8)
            + b"6\0\0\0(\0\0\0"
            + (40_000).to_bytes(4, "little") * 2
            + b"\1\0\x18\0"
            + bytes(24),
            "80,000,000 pixels",
        ),
    ],
    ids=["absent", "number", "empty", "not base64", "text", "truncated", "a billion pixels"],
)
def test_bad_input_names_the_field_and_the_cause(tesseract, value, cause):
    value = base64.b64encode(value).decode() if isinstance(value, bytes) else value
    assert re.match(f"image_base64: .*{cause}", tesseract.refusal("/v1/ocr", json={"image_base64": value}))


@pytest.mark.parametrize(("backend", "bar"), [("tesseract", 0.85), ("paddle", 0.95)])
def test_real_scans_and_receipts(request, backend, bar):
    manifest = shared_file("data/ocr/manifest.jsonl")
    client = request.getfixturevalue(backend).http
    scores = [
        word_f1(recognise(client, (manifest.parent / entry["file"]).read_bytes())["text"], entry["text"])
        for entry in map(json.loads, manifest.read_text().splitlines())
        if entry["kind"] != "photo"
    ]
    assert np.mean(scores) >= bar

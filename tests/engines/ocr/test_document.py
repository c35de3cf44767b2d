import io

import numpy as np
import pypdfium2
import pytest
from PIL import ExifTags, Image, ImageOps, TiffImagePlugin

from engines.errors import InvalidInput
from engines.ocr.document import MAX_PAGES, MAX_SIDE, open_pages
from engines.ocr.pdf import PAGE_PIXELS
from scripts.quality.ocr_pages import encode, render

PAGE = render(["Upright"], margin=12)


def decode(content):
    return [page() for page in open_pages(content)]


def looks_like(pixels, image):
    return pixels.shape == image.size[::-1] and np.abs(pixels - np.asarray(image, float)).mean() < 4


def empty_pdf(count, size=(595, 842)):
    file = io.BytesIO()
    with pypdfium2.PdfDocument.new() as pdf:
        for _ in range(count):
            pdf.new_page(*size)
        pdf.save(file)
    return file.getvalue()


@pytest.mark.parametrize("file_format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
@pytest.mark.parametrize(("orientation", "stored_at"), [(3, 180), (6, 90), (8, 270)])
def test_exif_orientation_is_applied_once(file_format, orientation, stored_at):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = PAGE.rotate(stored_at, expand=True).convert("RGB")
    [pixels] = decode(encode(stored, file_format, exif=exif.tobytes(), quality=95, compression="jpeg"))
    assert looks_like(pixels, PAGE)


def test_damaged_exif_does_not_cost_the_image():
    [pixels] = decode(encode(PAGE, "WEBP", exif=b"Exif\0\0not a TIFF header", lossless=True))
    assert looks_like(pixels, PAGE)


@pytest.mark.parametrize("file_format", ["PNG", "TIFF"])
def test_sixteen_bit_grey_is_scaled_and_not_clipped(file_format):
    [pixels] = decode(encode(Image.fromarray(np.asarray(PAGE, np.uint16) * 257), file_format))
    assert looks_like(pixels, PAGE)


def test_a_transparent_palette_entry_is_not_its_colour():
    image = PAGE.point(lambda tone: tone > 127).convert("P")
    image.putpalette([0, 0, 0] * 2)
    [pixels] = decode(encode(image, "GIF", transparency=1))
    assert looks_like(pixels, PAGE.point(lambda tone: 255 * (tone > 127)))


def test_a_coloured_banner_does_not_cost_the_print_around_it():
    inks = [("red", "green"), ("black", "white"), ("red", "white"), ("blue", "white")]
    [pixels] = decode(encode(Image.fromarray(np.vstack([ImageOps.colorize(PAGE, *pair) for pair in inks]))))
    assert min(np.ptp(part) for part in np.vsplit(pixels, len(inks))) > 50


def test_black_and_white_ink_both_show_on_transparency():
    alpha = np.hstack([np.asarray(ImageOps.invert(PAGE))] * 2)
    tones = np.hstack([np.full_like(np.asarray(PAGE), tone) for tone in (0, 255)])
    [pixels] = decode(encode(Image.fromarray(np.dstack([tones, alpha]))))
    assert (pixels.min(), pixels[0, 0], pixels.max()) == (0, 128, 255)


@pytest.mark.parametrize("file_format", ["TIFF", "GIF", "WEBP", "PNG", "HEIF"])
def test_frames_are_pages(file_format):
    frames = [PAGE, PAGE.rotate(180)]
    content = encode(
        PAGE, file_format, save_all=True, append_images=frames[1:], quality=95, compression="jpeg"
    )
    assert [looks_like(*pair) for pair in zip(decode(content), frames, strict=True)] == [True, True]


def test_previews_are_not_pages():
    preview = PAGE.reduce(2)
    assert len(decode(encode(PAGE, "MPO", save_all=True, append_images=[preview]))) == 1
    file = io.BytesIO()
    with TiffImagePlugin.AppendingTiffWriter(file) as tiff:
        for image, kind in ((PAGE, 0), (preview, 1), (PAGE, 0)):
            image.save(tiff, "TIFF", tiffinfo={ExifTags.Base.NewSubfileType: kind})
            tiff.newFrame()
    assert [pixels.shape for pixels in decode(file.getvalue())] == [PAGE.size[::-1]] * 2


def test_a_fax_with_oblong_pixels_gets_its_true_shape():
    [pixels] = decode(encode(Image.new("1", (204, 98)), "TIFF", dpi=(204, 98)))
    assert pixels.shape == (204, 204)


@pytest.mark.parametrize(
    "make",
    [
        empty_pdf,
        lambda count: encode(PAGE, "TIFF", save_all=True, append_images=[PAGE] * (count - 1)),
    ],
    ids=["PDF", "TIFF"],
)
def test_the_page_limit(make):
    assert len(open_pages(make(MAX_PAGES))) == MAX_PAGES
    with pytest.raises(InvalidInput, match=f"more than {MAX_PAGES} pages"):
        open_pages(make(MAX_PAGES + 1))


@pytest.mark.parametrize("size", [(9000, 9000), (10_000, 10_000), (MAX_SIDE + 1, 1)])
def test_an_oversized_page_is_refused_from_its_header(size):
    content = encode(
        PAGE, "TIFF", save_all=True, append_images=[Image.new("1", size)], compression="tiff_lzw"
    )
    with pytest.raises(InvalidInput, match=f"{size[0]:,} by {size[1]:,} pixels; the limit"):
        open_pages(content)


def test_a_poster_sized_pdf_is_drawn_more_coarsely():
    [pixels] = decode(empty_pdf(1, size=(14_400, 14_400)))
    assert pixels.size == pytest.approx(PAGE_PIXELS, rel=0.01)


def test_a_broken_pdf_is_named():
    with pytest.raises(InvalidInput, match="PDF is damaged"):
        open_pages(b"%PDF-1.7\nand nothing more")


def test_a_locked_pdf_is_named():
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U(%s)>>/Root" % (b"o" * 32, b"u" * 32)
    with pytest.raises(InvalidInput, match="Incorrect password"):
        open_pages(empty_pdf(1).replace(b"/Root", lock))


def test_postscript_is_not_handed_to_an_interpreter():
    with pytest.raises(InvalidInput, match="not an image that can be read"):
        open_pages(encode(PAGE, "EPS"))

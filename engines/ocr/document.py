"""From a file to its pages: grey, opaque, and turned as a viewer shows them."""

import io
import itertools
import math
import struct
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, ImageSequence, UnidentifiedImageError

from engines.errors import InvalidInput
from engines.ocr import pdf
from engines.ocr.grey import flatten
from engines.ocr.reader import Pixels

MAX_PAGES = 100
MAX_PIXELS = 80_000_000  # an A3 sheet at 600 dpi has 70 million
MAX_SIDE = 32_000  # OpenCV and paddleocr keep coordinates in 16 bits
PIXEL_BYTES = 4  # the most that Pillow takes

FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF", "JPEG2000", "PPM")
SUPPORTED = "PNG, JPEG, WebP, BMP, GIF, TIFF, AVIF, HEIC, JPEG 2000, PNM or PDF"
PIXEL_LIMIT = f"the limit is {MAX_PIXELS:,} pixels a page and {MAX_SIDE:,} a side"

pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
warnings.filterwarnings("ignore", module=r"PIL\.")  # about the sender's file: odd tags, a great size


class LazyPage(ABC):
    kept_bytes = 0
    """What its decoder holds on to until the next page is called for."""

    @abstractmethod
    def __call__(self) -> Pixels: ...

    def ready_within(self, seconds: float) -> bool:
        """Whether a call would now be brief."""
        return True

    def abandon(self) -> None:  # noqa: B027
        """Stop getting ready. It can start again."""


class Frame(LazyPage):
    def __init__(self, image: Image.Image, index: int) -> None:
        self._image, self._index = image, index
        self.kept_bytes = PIXEL_BYTES * image.width * image.height

    def __call__(self) -> Pixels:
        return _decode(self._image, self._index)


class PdfPage(LazyPage):
    """A page can take many seconds to draw, so the engine reads others meanwhile."""

    def __init__(self, content: bytes, index: int) -> None:
        self._start = partial(pdf.Child, content, index, MAX_SIDE, MAX_PIXELS)
        self._child: pdf.Child | None = None

    def __call__(self) -> Pixels:
        child, self._child = self._child or self._start(), None
        with _explained():
            return np.asarray(flatten(Image.frombytes("RGB", *child.answer())))

    def ready_within(self, seconds: float) -> bool:
        self._child = self._child or self._start()
        return self._child.ends_within(seconds)

    def abandon(self) -> None:
        if self._child:
            self._child.kill()
            self._child = None


def open_pages(content: bytes) -> list[LazyPage]:
    """Check a file's headers against the limits. Each page is decoded when it is called for."""
    with _explained():
        try:
            image = Image.open(io.BytesIO(content), formats=FORMATS)
        except UnidentifiedImageError:
            if b"%PDF-" not in content[:1024]:
                raise _refusal(f"the file is not an image that can be read; send {SUPPORTED}") from None
            pages = _within_limit(range(pdf.Child(content).answer()))
            return [PdfPage(content, index) for index in pages]
        return _page_frames(image)


def _page_frames(image: Image.Image) -> list[LazyPage]:
    if image.format not in ("TIFF", "HEIF"):  # the frames of an animation have one size
        _check_size(image.size)
        # A camera's JPEG may carry further frames, but they are previews and depth maps.
        frames = 1 if image.format == "MPO" else getattr(image, "n_frames", 1)
        return [Frame(image, index) for index in _within_limit(range(frames))]
    pages: list[LazyPage] = []
    for frame in itertools.islice(ImageSequence.Iterator(image), 2 * MAX_PAGES + 2):
        _check_size(frame.size)
        is_preview = frame.getexif().get(ExifTags.Base.NewSubfileType, 0) & 1
        if not (pages and is_preview):
            pages.append(Frame(image, frame.tell()))
    return [pages[index] for index in _within_limit(range(len(pages)))]


def _within_limit(pages: range) -> range:
    if len(pages) > MAX_PAGES:
        raise _refusal(f"the file has more than {MAX_PAGES} pages or frames, which is the limit; split it")
    return pages


def _check_size(size: tuple[int, int]) -> None:
    if math.prod(size) > MAX_PIXELS or max(size) > MAX_SIDE:
        raise _refusal(f"the image is {size[0]:,} by {size[1]:,} pixels; {PIXEL_LIMIT}")


def _decode(image: Image.Image, index: int) -> Pixels:
    with _explained():
        image.seek(index)
        _check_size(image.size)
        image.load()
        page = flatten(image)
        if image.format == "TIFF":  # which Pillow has turned already
            return np.asarray(_square_pixels(page, image.info.get("dpi", (1, 1))))
        page.info.clear()
        with suppress(SyntaxError, struct.error):  # viewers ignore damaged EXIF too
            page.getexif()[ExifTags.Base.Orientation] = image.getexif().get(ExifTags.Base.Orientation, 1)
        ImageOps.exif_transpose(page, in_place=True)
        return np.asarray(page)


def _square_pixels(page: Image.Image, dpi: tuple[float, float]) -> Image.Image:
    """A fax has half as many rows to the inch as columns."""
    across, down = map(float, dpi)
    if not 1.5 * down < across < 2.5 * down:
        return page
    size = (page.width, round(page.height * across / down))
    _check_size(size)
    return page.resize(size)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (InvalidInput, MemoryError):
        raise
    except Image.DecompressionBombError:
        raise _refusal(f"the image is too large; {PIXEL_LIMIT}") from None
    except pdf.BadPdf as error:
        raise _refusal(f"the PDF {error}") from None
    except Exception as error:  # decoders raise errors of every kind
        raise _refusal(f"the image is damaged or cut short: {error}") from None


def _refusal(cause: str) -> InvalidInput:
    return InvalidInput(f"image_base64: {cause}")

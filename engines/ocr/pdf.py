"""Reads a PDF in a child process. A small file can inflate or nest without end, and PDFium sets no limits."""

import math
import pickle
import resource
import sys
from contextlib import suppress
from subprocess import PIPE, Popen, TimeoutExpired
from typing import Any

import pypdfium2

COMMAND = (sys.executable, "-P", "-m", __name__)
DPI = 300
PAGE_PIXELS = 24_000_000
MEMORY_BYTES = 2**30
CPU_SECONDS = 20


class BadPdf(Exception):
    pass


class Child:
    """Given only a file, it counts the pages. Given `_draw`'s other arguments too, it draws one."""

    def __init__(self, content: bytes, *page: int) -> None:
        # In a session of its own, Ctrl-C does not reach it, so a running request keeps its time of grace.
        self._process = Popen(COMMAND, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True)
        assert self._process.stdin
        pickle.dump((content, *page), self._process.stdin)
        self._output: tuple[bytes, bytes] | None = None

    def ends_within(self, seconds: float | None) -> bool:
        with suppress(TimeoutExpired):
            self._output = self._output or self._process.communicate(timeout=seconds)
        return self._output is not None

    def answer(self) -> Any:
        self.ends_within(None)
        assert self._output
        answer, complaint = self._output
        if self._process.returncode < 0 or b"MemoryError" in complaint:
            raise BadPdf(
                f"needs more than the limit of {MEMORY_BYTES >> 30} GiB or {CPU_SECONDS} s for one page"
            )
        if self._process.returncode:
            raise BadPdf(complaint.decode(errors="replace").strip().rpartition("\n")[2])
        return pickle.loads(answer)

    def kill(self) -> None:
        self._process.kill()
        self.ends_within(None)


def _draw(pdf: pypdfium2.PdfDocument, index: int, longest_side: int, most_pixels: int) -> object:
    """The page's size and its RGB pixels. `most_pixels` is the limit for each image on it."""
    pdf.init_forms()  # or what was typed into a form is left out
    page = pdf[index]
    for image in page.get_objects([pypdfium2.raw.FPDF_PAGEOBJ_IMAGE]):
        if math.prod(image.get_px_size()) > most_pixels:  # short of memory, PDFium would silently skip it
            sys.exit(f"holds an image that is over the limit of {most_pixels:,} pixels")
    size = page.get_size()
    scale = min(DPI / 72, math.sqrt(PAGE_PIXELS / math.prod(size)), (longest_side - 1) / max(size))
    bitmap = page.render(scale, rev_byteorder=True, force_bitmap_format=pypdfium2.raw.FPDFBitmap_BGR)
    return (bitmap.width, bitmap.height), bytes(bitmap.buffer)


def _main() -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    if sys.platform == "linux":  # macOS enforces no limit on memory
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    content, *page = pickle.load(sys.stdin.buffer)
    try:
        with pypdfium2.PdfDocument(content) as pdf:
            pickle.dump(_draw(pdf, *page) if page else len(pdf), sys.stdout.buffer)
    except pypdfium2.PdfiumError as error:
        sys.exit(f"is damaged or needs a password: {error}")


if __name__ == "__main__":
    _main()

"""Reads a PDF in a child process. A small file can inflate or nest without end, and PDFium sets no limits."""

import math
import pickle
import resource
import subprocess
import sys
from typing import Any

import pypdfium2

DPI = 300
PAGE_PIXELS = 24_000_000
MEMORY_BYTES = 2**30
CPU_SECONDS = 20


class BadPdf(Exception):
    pass


def count_pages(content: bytes) -> int:
    return int(_ask_child(content))


def draw_page(
    content: bytes, index: int, longest_side: int, most_pixels: int
) -> tuple[tuple[int, int], bytes]:
    """The page's size and its RGB pixels. `most_pixels` is the limit for each image on it."""
    size, pixels = _ask_child(content, index, longest_side, most_pixels)
    return size, pixels


def _ask_child(*question: object) -> Any:
    command = [sys.executable, "-P", "-m", __name__]
    # In a session of its own, Ctrl-C does not reach it, so a running request keeps its time of grace.
    child = subprocess.run(command, input=pickle.dumps(question), capture_output=True, start_new_session=True)
    if child.returncode < 0 or b"MemoryError" in child.stderr:
        raise BadPdf(f"needs more than the limit of {MEMORY_BYTES >> 30} GiB or {CPU_SECONDS} s for one page")
    if child.returncode:
        raise BadPdf(child.stderr.decode(errors="replace").strip().rpartition("\n")[2])
    return pickle.loads(child.stdout)


def _draw(pdf: pypdfium2.PdfDocument, index: int, longest_side: int, most_pixels: int) -> object:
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

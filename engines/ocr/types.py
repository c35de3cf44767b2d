from dataclasses import dataclass

from engines.service import Request


@dataclass(frozen=True)
class OcrRequest(Request):
    image: bytes
    """The content of an image file or a PDF."""


@dataclass(frozen=True)
class Line:
    text: str
    box: tuple[tuple[int, int], ...]
    """Four corners in the page's pixels, clockwise from the top left of the text as it is read."""
    confidence: float


@dataclass(frozen=True)
class Page:
    width: int
    height: int
    paragraphs: tuple[tuple[Line, ...], ...]
    confidence: float
    extent: float
    """How much writing was found, legible or not, in line heights. It weighs the page's confidence."""


@dataclass(frozen=True)
class OcrResult:
    pages: tuple[Page, ...]

    @property
    def text(self) -> str:
        paragraphs = (paragraph for page in self.pages for paragraph in page.paragraphs)
        return "\n\n".join("\n".join(line.text for line in paragraph) for paragraph in paragraphs)

    @property
    def confidence(self) -> float:
        extent = sum(page.extent for page in self.pages)
        return sum(page.confidence * page.extent for page in self.pages) / extent if extent else 0.0

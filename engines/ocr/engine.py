"""The OCR engine: a page of each running document in a step."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import cv2
import numpy as np

from engines.engine import Engine, Job
from engines.errors import InvalidInput, LoadError
from engines.ocr.document import LazyPage, open_pages
from engines.ocr.page import read_page
from engines.ocr.reader import Reader
from engines.ocr.types import OcrRequest, OcrResult, Page
from engines.settings import Device

PATIENCE_SECONDS = 0.05  # for a page that is being drawn, before the next document has its turn


@dataclass
class Document:
    pages: list[LazyPage]
    read: list[Page] = field(default_factory=list)


class _Ended(Exception):
    """The job was cancelled, or its deadline has passed."""


class OcrEngine(Engine[OcrRequest, Document, OcrResult]):
    def __init__(self, reader: Reader, device: Device) -> None:
        cv2.setNumThreads(1)  # its own pool would take every core of the host
        self._reader = reader
        self.device = device
        self.languages = reader.languages

    def prepare(self, request: OcrRequest) -> Document:
        return Document(open_pages(request.image))

    def held_bytes(self, work: Document) -> int:
        return max((page.kept_bytes for page in work.pages[:-1]), default=0)  # the last ends the job

    def step(self, jobs: Sequence[Job[Document, OcrResult]]) -> None:
        for job in jobs:
            try:
                with suppress(_Ended):
                    self._advance(job)
            except InvalidInput as error:  # if it left the step, the page would be decoded once more
                job.fail(error)

    def release(self, work: Document) -> None:
        for page in work.pages:
            page.abandon()

    def warm_up(self) -> None:
        page = np.full((80, 240), 255, np.uint8)
        cv2.putText(page, "12345", (20, 56), cv2.FONT_HERSHEY_DUPLEX, 1.4, (0,), 2, cv2.LINE_AA)
        if not read_page(page, self._reader).paragraphs:
            raise LoadError("the model reads nothing from a line of plain print")

    def close(self) -> None:
        self._reader.close()

    def _advance(self, job: Job[Document, OcrResult]) -> None:
        def checkpoint() -> None:
            if job.done:
                raise _Ended

        checkpoint()
        document = job.work
        page = document.pages[len(document.read)]
        if page.ready_within(PATIENCE_SECONDS):
            document.read.append(read_page(page(), self._reader, checkpoint))
        if len(document.read) == len(document.pages):
            job.finish(OcrResult(tuple(document.read)))

"""POST /v1/ocr"""

from typing import Annotated

from pydantic import BeforeValidator
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from engines.ocr.types import OcrRequest, OcrResult
from engines.service import Service
from server.operation import Operation
from server.wire import Body, decode_file, json_response, read_json


class OcrBody(Body):
    image_base64: Annotated[bytes, BeforeValidator(decode_file, str)]


class OcrLine(TypedDict):
    text: str
    confidence: float
    page: int
    box: tuple[tuple[int, ...], ...]


class OcrPage(TypedDict):
    width: int
    height: int


class OcrAnswer(TypedDict):
    text: str
    model: str
    confidence: float
    pages: list[OcrPage]
    lines: list[OcrLine]


@Operation(name="recogniseText", summary="Read an image or a PDF", takes=OcrBody, gives=OcrAnswer)
async def recognise(service: Service[OcrRequest, OcrResult], request: Request) -> Response:
    body = await read_json(request, OcrBody)
    result = await service.run(OcrRequest(body.image_base64, owner=request.user.id))
    lines: list[OcrLine] = [
        {"text": line.text, "confidence": round(line.confidence, 4), "page": number, "box": line.box}
        for number, page in enumerate(result.pages, start=1)
        for paragraph in page.paragraphs
        for line in paragraph
    ]
    answer: OcrAnswer = {
        "text": result.text,
        "model": service.status().description.model,
        "confidence": round(result.confidence, 4),
        "pages": [{"width": page.width, "height": page.height} for page in result.pages],
        "lines": lines,
    }
    return json_response(answer)

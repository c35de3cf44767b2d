"""POST /v1/embeddings"""

import base64
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator
from starlette.requests import Request
from starlette.responses import Response
from typing_extensions import TypedDict

from engines.embeddings.types import EmbeddingRequest, Embeddings
from engines.service import Service
from server.operation import Operation
from server.wire import Body, json_response, read_json

MAX_TEXTS = 64
MAX_BYTES = 65_536


def _texts(value: object) -> list[str]:
    texts: list[Any] = value if isinstance(value, list) else [value]
    if isinstance(value, list) and value and _is_tokenised(value[0]):
        raise ValueError(
            "should be text, since token ids belong to another model's vocabulary. "
            "With LangChain, use OpenAIEmbeddings(check_embedding_ctx_length=False)"
        )
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("should be a string or an array of strings")
    if not 1 <= len(texts) <= MAX_TEXTS:
        raise ValueError(f"has {len(texts):,} texts; a request takes 1 to {MAX_TEXTS}")
    if "" in texts:
        raise ValueError(f"the text at index {texts.index('')} is empty; each needs at least 1 character")
    if (size := sum(len(text.encode()) for text in texts)) > MAX_BYTES:
        raise ValueError(f"is {size:,} bytes in UTF-8; the limit is {MAX_BYTES:,} bytes in total")
    return texts


def _is_tokenised(first: object) -> bool:
    return type(first) is int or (isinstance(first, list) and all(type(token) is int for token in first))


class EmbeddingBody(Body):
    input: Annotated[list[str], BeforeValidator(_texts, str | list[str])]
    encoding_format: Literal["float", "base64"] = "float"
    dimensions: int | None = None
    truncate: bool = False


class Embedding(TypedDict):
    object: Literal["embedding"]
    index: int
    embedding: list[float] | str


class EmbeddingUsage(TypedDict):
    prompt_tokens: int
    total_tokens: int


class EmbeddingList(TypedDict):
    object: Literal["list"]
    model: str
    data: list[Embedding]
    usage: EmbeddingUsage


@Operation(
    name="createEmbedding", summary="Turn texts into vectors", takes=EmbeddingBody, gives=EmbeddingList
)
async def embed(service: Service[EmbeddingRequest, Embeddings], request: Request) -> Response:
    body = await read_json(request, EmbeddingBody)
    result = await service.run(
        EmbeddingRequest(tuple(body.input), body.truncate, body.dimensions, owner=request.user.id)
    )
    packed = body.encoding_format == "base64"
    data: list[Embedding] = [
        {
            "object": "embedding",
            "index": index,
            "embedding": base64.b64encode(vector.astype("<f4").tobytes()).decode() if packed else vector,
        }
        for index, vector in enumerate(result.vectors)
    ]
    answer: EmbeddingList = {
        "object": "list",
        "model": service.status().description.model,
        "data": data,
        "usage": {"prompt_tokens": result.tokens, "total_tokens": result.tokens},
    }
    return json_response(answer)

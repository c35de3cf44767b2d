"""Usage: python -m scripts.benchmark.libraries PORT THREADS LOADER MODEL [LOADER MODEL ...]

The least that puts a library behind Quintet's paths. A loader imports and loads as the library's own
guide does, and returns what answers a request.
"""

import base64
import io
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import orjson
import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

Answer = Callable[[Any], object]


def fastembed(model: str, threads: int) -> Answer:
    from fastembed import TextEmbedding

    encoder = TextEmbedding(
        "sentence-transformers/all-MiniLM-L6-v2", threads=threads, specific_model_path=model
    )
    return lambda body: _embeddings(encoder.embed(body["input"]))


def sentence_transformers(model: str, threads: int) -> Answer:
    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(threads)
    encoder = SentenceTransformer(model)
    return lambda body: _embeddings(encoder.encode(body["input"]))


def faster_whisper(model: str, threads: int, batched: bool = False) -> Answer:
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    whisper = WhisperModel(model, "cpu", compute_type="int8", cpu_threads=threads)
    transcribe = (BatchedInferencePipeline(whisper) if batched else whisper).transcribe

    def answer(file: bytes) -> dict[str, object]:
        segments, info = transcribe(io.BytesIO(file))
        return {"text": "".join(segment.text for segment in segments), "language": info.language}

    return answer


def paddleocr(nets: str, threads: int) -> Answer:
    import cv2
    import numpy as np
    from paddleocr import PaddleOCR

    [detector], [recogniser] = Path(nets).glob("*_det"), Path(nets).glob("*_rec")
    pipeline = PaddleOCR(
        text_detection_model_name=detector.name,
        text_detection_model_dir=str(detector),
        text_recognition_model_name=recogniser.name,
        text_recognition_model_dir=str(recogniser),
        use_doc_orientation_classify=False,
        use_doc_unwarping=False,
        use_textline_orientation=False,
        engine="onnxruntime",
        engine_config={"intra_op_num_threads": threads},
    )

    def read(body: Any) -> object:
        image = cv2.imdecode(
            np.frombuffer(base64.b64decode(body["image_base64"]), np.uint8), cv2.IMREAD_COLOR
        )
        return {"text": "\n".join(pipeline.predict(image)[0]["rec_texts"])}

    return read


def ctranslate2(model: str, threads: int) -> Answer:
    from ctranslate2 import Translator
    from sentencepiece import SentencePieceProcessor

    translator = Translator(model, compute_type="int8", intra_threads=threads)
    pieces = SentencePieceProcessor(model_file=str(next(Path(model).glob("*.model"))))

    def translate(body: Any) -> object:
        sentences = pieces.encode(re.split(r"(?<=\.) ", body["input"]), out_type=str)
        results = translator.translate_batch(
            [["eng_Latn", *tokens, "</s>"] for tokens in sentences],
            [["deu_Latn"]] * len(sentences),
            beam_size=body["beam_size"],
        )
        return {"text": " ".join(pieces.decode_pieces(result.hypotheses[0][1:]) for result in results)}

    return translate


def llama_cpp(model: str, threads: int) -> Answer:
    from llama_cpp import Llama

    llama = Llama(model, n_ctx=0, n_threads=threads, verbose=False)
    return lambda body: llama.create_chat_completion(**body)


def tesseract(languages: str, threads: int) -> Answer:
    from PIL import Image
    from tesserocr import PyTessBaseAPI

    reader = PyTessBaseAPI(str(Path(languages).parent), Path(languages).name)

    def read(body: Any) -> object:
        reader.SetImage(Image.open(io.BytesIO(base64.b64decode(body["image_base64"]))))
        return {"text": reader.GetUTF8Text()}

    return read


def _embeddings(vectors: Any) -> object:
    return {
        "data": [{"embedding": base64.b64encode(row.astype("<f4").tobytes()).decode()} for row in vectors]
    }


async def _respond(answer: Answer, request: Request) -> Response:
    if request.headers["content-type"] == "application/json":
        body = orjson.loads(await request.body())
    else:
        form: Any = await request.form()
        body = await form["file"].read()
    return Response(orjson.dumps(await run_in_threadpool(answer, body)), media_type="application/json")


LOADERS: dict[str, tuple[str, Callable[[str, int], Answer]]] = {
    "llama_cpp": ("/v1/chat/completions", llama_cpp),
    "fastembed": ("/v1/embeddings", fastembed),
    "sentence_transformers": ("/v1/embeddings", sentence_transformers),
    "faster_whisper": ("/v1/audio/transcriptions", faster_whisper),
    "faster_whisper_batched": ("/v1/audio/transcriptions", partial(faster_whisper, batched=True)),
    "paddleocr": ("/v1/ocr", paddleocr),
    "tesseract": ("/v1/ocr", tesseract),
    "ctranslate2": ("/v1/translations", ctranslate2),
}

if __name__ == "__main__":
    port, threads, *pairs = sys.argv[1:]
    routes = [Route("/health", Response())]
    for loader, model in zip(pairs[::2], pairs[1::2], strict=True):
        path, load = LOADERS[loader]
        routes.append(Route(path, partial(_respond, load(model, int(threads))), methods=["POST"]))
    uvicorn.run(Starlette(routes=routes), port=int(port), log_level="error")

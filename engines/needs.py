"""How much GPU memory a service needs, estimated from its files' sizes before they are downloaded."""

from functools import partial

from engines.chat.files import model_files
from engines.chat.fit import MEBIBYTE, WORKING_BYTES
from engines.fallback import first_served
from engines.placement import Need
from engines.settings import ChatSettings, Kind, ServiceSettings
from engines.store import Store

# The true figure is in the GGUF file. Qwen3-4B's is 144 KiB and Llama-3-8B's 128.
KV_BYTES_PER_TOKEN = 160 * 2**10
# Bytes for each byte of weights, and bytes besides, with the largest batch. Reckoned, not measured.
COSTS: dict[Kind, tuple[float, int]] = {
    "chat": (1, WORKING_BYTES),
    "embeddings": (1, 384 * MEBIBYTE),
    "speech": (2, 256 * MEBIBYTE),  # eight windows' attention caches come near the weights' own size
    "ocr": (4, 768 * MEBIBYTE),
    "translation": (1.5, 768 * MEBIBYTE),
}


def need_of(kind: Kind, settings: ServiceSettings, store: Store) -> Need | None:
    """None if the model that will run has no use for a GPU."""
    weigh = partial(_weight_bytes, kind, store)
    per_byte, besides = COSTS[kind]
    if isinstance(settings, ChatSettings):
        besides += settings.context * KV_BYTES_PER_TOKEN

    def estimate(*, large: bool) -> int | None:
        _, weights, _ = first_served(settings, store, weigh, large=large)
        return None if weights is None else round(weights * per_byte) + besides

    usual, large = estimate(large=False), estimate(large=True) if settings.cuda_model else None
    if usual is None and large is None:
        return None
    return Need(usual or besides, large, kind == "chat", settings.requires_cuda, settings.named_gpus)


def _weight_bytes(kind: Kind, store: Store, model: str) -> int | None:
    if kind == "chat":
        return store.size(*model_files(model, store))
    if kind == "ocr" and model.startswith("tesseract:"):
        return None
    source = store.find(model)
    if converted := source.matching("model.bin", "inference.onnx"):
        return store.size(source, converted)
    # A translation checkpoint has 16 bits a weight or more, and runs in 8.
    return store.size(source, source.weights()) // (2 if kind == "translation" else 1)

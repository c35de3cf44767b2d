"""What is compared, with whom, and the ratio that Quintet aims for."""

from collections.abc import Callable

from scripts.benchmark import contenders, trials
from scripts.benchmark.inputs import Inputs
from scripts.benchmark.results import FASTEST, Figure, Unit
from scripts.benchmark.server import Contender

SECONDS, MILLISECONDS, PER_TOKEN = Unit("s"), Unit("ms", 1e3), Unit("ms/token", 1e3)
GIGABYTES, PERCENT, LOAD = Unit("GB", 1e-9), Unit("%", 100), Unit("% of a core", 100)
LLAMA, DRAFTING = "llama-server", "llama-server --spec-default"
EMBEDDERS = ("fastembed", LLAMA)


class Row:
    def __init__(
        self, lineup: tuple[Contender, ...], draw: Callable[[Inputs, bool], trials.Trial], *figures: Figure
    ) -> None:
        self.lineup = lineup
        self.draw = draw
        self.figures = figures


# Neighbours with one line-up share its servers.
ROWS = {
    "chat.schema": Row(
        contenders.SMALL_CHAT, trials.schema, Figure("JSON schema reply", SECONDS, {FASTEST: 3})
    ),
    "chat.shared": Row(
        contenders.SMALL_CHAT,
        trials.shared_prompt,
        Figure("4 requests on a new shared 1,000-token prompt", SECONDS, {LLAMA: 3, FASTEST: 2}),
    ),
    "chat.quote": Row(
        contenders.SMALL_CHAT,
        trials.quote,
        Figure("Quoting the prompt", PER_TOKEN, {LLAMA: 2, DRAFTING: 1.1}),
    ),
    "chat.prose": Row(
        contenders.SMALL_CHAT, trials.prose, Figure("Prose, one stream", PER_TOKEN, {FASTEST: 1})
    ),
    "chat.streams": Row(
        contenders.SMALL_CHAT, trials.streams, Figure("Prose, 4 greedy streams", PER_TOKEN, {FASTEST: 1.3})
    ),
    "chat.sampled": Row(
        contenders.SMALL_CHAT,
        trials.sampled_streams,
        Figure("Prose, 4 sampled streams", PER_TOKEN, {FASTEST: 1.3}),
    ),
    "chat.overhead": Row(
        contenders.SMALL_CHAT[:1],
        trials.outside_the_model,
        Figure("4 greedy streams: time outside llama_decode", PERCENT, limit=0.05),
        Figure("4 sampled streams: time outside llama_decode", PERCENT, limit=0.05),
    ),
    "chat.tool": Row(contenders.TOOL_CHAT, trials.tool, Figure("Forced tool call", SECONDS, {FASTEST: 2})),
    "chat.large": Row(
        contenders.LARGE_CHAT,
        trials.large_model,
        Figure("Qwen3-4B's shape: first token after 1,000", SECONDS, {LLAMA: 1.5}),
        Figure("Qwen3-4B's shape: decoding after it", PER_TOKEN, {LLAMA: 1}),
    ),
    "embeddings.sentences": Row(
        contenders.EMBEDDINGS,
        trials.sentences,
        Figure("Embedding 64 sentences", MILLISECONDS, {EMBEDDERS: 2}),
    ),
    "embeddings.paragraphs": Row(
        contenders.EMBEDDINGS,
        trials.paragraphs,
        Figure("Embedding 64 paragraphs", MILLISECONDS, {EMBEDDERS: 2}),
    ),
    "embeddings.clients": Row(
        contenders.EMBEDDINGS,
        trials.many_clients,
        Figure("Embedding for 16 clients, per sentence", MILLISECONDS, {EMBEDDERS: 2}),
    ),
    "embeddings.one": Row(
        contenders.EMBEDDINGS,
        trials.one_sentence,
        Figure("Embedding one sentence", MILLISECONDS, {"sentence-transformers": 3}),
    ),
    "speech.clips": Row(
        contenders.SHORT_SPEECH, trials.clips, Figure("Speech, a clip of 2 to 20 s", SECONDS, {FASTEST: 2.5})
    ),
    "speech.long": Row(
        contenders.LONG_SPEECH, trials.long_speech, Figure("Speech, 5 minutes", SECONDS, {FASTEST: 1.5})
    ),
    "ocr.scans": Row(contenders.OCR, trials.scans, Figure("OCR, a scan or receipt", SECONDS, {FASTEST: 1.5})),
    "ocr.photo": Row(
        contenders.OCR, trials.photo, Figure("OCR, a 12-megapixel photo", SECONDS, {FASTEST: 4})
    ),
    "f32.sentences": Row(
        contenders.F32_EMBEDDINGS,
        trials.sentences,
        Figure("Without bf16: embedding 64 sentences", MILLISECONDS, {FASTEST: 1}),
    ),
    "f32.paragraphs": Row(
        contenders.F32_EMBEDDINGS,
        trials.paragraphs,
        Figure("Without bf16: embedding 64 paragraphs", MILLISECONDS, {FASTEST: 1}),
    ),
    "f32.clips": Row(
        contenders.F32_SPEECH, trials.clips, Figure("Without bf16: a clip of speech", SECONDS, {FASTEST: 1})
    ),
    "f32.scans": Row(
        contenders.F32_OCR, trials.scans, Figure("Without bf16: a scan or receipt", SECONDS, {FASTEST: 1})
    ),
    "translation.clients": Row(
        contenders.TRANSLATION,
        trials.four_translations,
        Figure("NLLB-600M's shape: 4 clients, per sentence", SECONDS, {FASTEST: 3}),
    ),
    "translation.batch": Row(
        contenders.TRANSLATION,
        trials.eight_sentences,
        Figure("NLLB-600M's shape: 8 sentences at once", SECONDS, {FASTEST: 1}),
    ),
    "server.together": Row(
        contenders.TOGETHER,
        trials.together,
        Figure("All five small models at once", SECONDS, {FASTEST: 1}),
        Figure("Small models: resident memory after work", GIGABYTES, limit=1.5e9),
    ),
    "server.start": Row(
        contenders.START,
        trials.start,
        Figure("Small models: warm start to ready", SECONDS, {FASTEST: 3}),
        Figure("Small models: resident memory when ready", GIGABYTES, limit=1.5e9),
        Figure("Small models: idle CPU", LOAD, limit=0.01),
    ),
}

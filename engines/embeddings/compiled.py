"""An exported model on the CPU, in bf16 wherever that leaves the vectors as they are."""

import json
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from engines.embeddings.engine import unit
from engines.embeddings.types import Vectors
from engines.embeddings.windows import Layout, Window, Windower, pad
from engines.graph import Graph, Precision

GRAPH, TOKENIZER, LAYOUT, REFERENCE = "model.xml", "tokenizer.json", "layout.json", "reference.npy"

PROBES = [
    "Tide",
    "When does the night train leave?",
    "Invoice 2041-77: 3 x 19.90 EUR, due 14/05.",
    "def area(r): return 3.14 * r ** 2",
    "Ранком над річкою стояв густий туман.",
    "The orchard flooded twice that spring, so the growers moved their hives uphill and hoped for a dry May.",
]
# Half the error that any text may have, since the probes are few.
LEAST_PROBE_COSINE = 0.99995


class CompiledEncoder:
    batch_tokens = 512  # a larger batch falls out of the cache, and is no faster

    def __init__(self, folder: Path, threads: int, fastest: Precision) -> None:
        self._folder, self._threads = folder, threads
        layout = Layout(**json.loads((folder / LAYOUT).read_text()))
        self.windower = Windower(Tokenizer.from_file(str(folder / TOKENIZER)), layout)
        self._fast = self._exact if fastest == "f32" else Graph(folder / GRAPH, threads, fastest)
        if not self.is_faithful():
            self._fast = self._exact

    def encode(self, windows: Sequence[Window]) -> Vectors:
        graph = self._exact if any(map(_is_monotonous, windows)) else self._fast
        width = min(_round_up(max(1, *map(len, windows))), self.windower.layout.max_tokens)
        return graph(*pad(windows, width))[0]

    def is_faithful(self) -> bool:
        """Whether the probes get the vectors that sentence-transformers gave them."""
        vectors = self.encode([windows[0] for windows in self.windower.split(PROBES)])
        cosines = (unit(vectors) * unit(np.load(self._folder / REFERENCE))).sum(axis=1)
        return bool(cosines.min() >= LEAST_PROBE_COSINE)

    @cached_property
    def _exact(self) -> Graph:
        return Graph(self._folder / GRAPH, self._threads, "f32")


def _round_up(width: int) -> int:
    """To one of eight widths per doubling: OpenVINO builds and keeps kernels for each shape that it meets."""
    return width + -width % (1 << max(0, width.bit_length() - 4))


def _is_monotonous(window: Window) -> bool:
    """Mostly one token, like a row of dots. Its rounding errors add up where others cancel out."""
    return len(window) > 16 and 2 * max(Counter(window).values()) > len(window)

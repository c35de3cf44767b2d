"""Converts a sentence-transformers model, pooling included, to an OpenVINO graph. Runs in a child process."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import openvino
import torch

from engines.embeddings import compiled
from engines.embeddings.network import Network
from engines.embeddings.windows import pad
from engines.errors import LoadError


@torch.no_grad()
def export(fetched: Path, output: Path) -> None:
    network = Network(fetched, "cpu", torch.float32)
    # Of unequal length, or the trace would leave the attention mask out.
    example = pad([windows[0] for windows in network.windower.split(["The longer one of two.", "Short."])])
    graph = openvino.convert_model(network, example_input=tuple(map(torch.from_numpy, example)))
    openvino.save_model(graph, output / compiled.GRAPH, compress_to_fp16=False)
    network.windower.tokenizer.save(str(output / compiled.TOKENIZER))
    (output / compiled.LAYOUT).write_text(json.dumps(asdict(network.windower.layout)))
    np.save(output / compiled.REFERENCE, network.model.encode(compiled.PROBES))

    # A trace can bake in the example's shape without a word.
    if not compiled.CompiledEncoder(output, threads=1, fastest="f32").is_faithful():
        raise LoadError("the exported graph gives other vectors than sentence-transformers")

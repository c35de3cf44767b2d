"""A CTranslate2 model with NLLB-600M's shape and random weights, which gives every sentence one answer.

Left to chance, it would never end a sentence. So each position of the decoder has a loud copy of the
embedding of the token that belongs there, which the layers' noise cannot drown.
"""

import shutil
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import TransformerSpec
from numpy.typing import NDArray
from sentencepiece import SentencePieceProcessor

LAYERS, WIDTH, FEED_FORWARD, HEADS, VOCABULARY, POSITIONS = 12, 1024, 4096, 16, 256_206, 1024
SOURCE, TARGET, END = "eng_Latn", "deu_Latn", "</s>"
ANSWER = (  # 32 tokens
    "Der kleine Hund ist heute mit seinem Freund durch den Wald bis zur alten Stadt und hat dort am Abend "
    "noch lange auf einer Bank vor dem Haus im Garten"
)
LOUDNESS = 1000


def write(folder: Path, tokenizer: Path) -> None:
    """`tokenizer` is any SentencePiece model that knows English. Filler brings it to NLLB's size."""
    pieces = SentencePieceProcessor(model_file=str(tokenizer))
    tokens = ["<s>", SOURCE, TARGET, *pieces.id_to_piece(list(range(len(pieces))))]
    tokens += [f"▁filler{number}" for number in range(VOCABULARY - len(tokens))]
    script = [tokens.index(token) for token in (TARGET, *pieces.encode(ANSWER, out_type=str))]
    script += [tokens.index(END)] * (POSITIONS - len(script))

    chance = np.random.default_rng(0)
    embeddings = _matrix(VOCABULARY, WIDTH, chance)
    spec = TransformerSpec.from_config(LAYERS, HEADS)
    encoder, decoder = spec.encoder, spec.decoder
    encoder.embeddings[0].weight = decoder.embeddings.weight = decoder.projection.weight = embeddings
    decoder.position_encodings.encodings = LOUDNESS * embeddings[script]
    for stack in (encoder, decoder):
        _fill(stack, chance)
        for layer in stack.layer:
            _fill(layer.self_attention, chance, layer.self_attention.linear, 3 * WIDTH, WIDTH)
            _fill(layer.ffn, chance, [layer.ffn.linear_0], FEED_FORWARD)
            _fill(layer.ffn, chance, [layer.ffn.linear_1], WIDTH, columns=FEED_FORWARD)
    for layer in decoder.layer:
        _fill(layer.attention, chance, layer.attention.linear, WIDTH, 2 * WIDTH, WIDTH)

    spec.register_source_vocabulary(tokens)
    spec.register_target_vocabulary(tokens)
    spec.config.decoder_start_token = END
    spec.validate()
    spec.optimize("int8")
    folder.mkdir()
    spec.save(str(folder))
    shutil.copyfile(tokenizer, folder / "sentencepiece.model")


def _fill(
    block: Any, chance: np.random.Generator, linears: Any = (), *rows: int, columns: int = WIDTH
) -> None:
    block.layer_norm.gamma, block.layer_norm.beta = np.ones(WIDTH, np.float32), np.zeros(WIDTH, np.float32)
    for linear, count in zip(linears, rows, strict=True):
        linear.weight, linear.bias = _matrix(count, columns, chance), np.zeros(count, np.float32)


def _matrix(rows: int, columns: int, chance: np.random.Generator) -> NDArray[np.float32]:
    weights = chance.standard_normal((rows, columns), np.float32)
    weights /= columns**0.5
    return weights

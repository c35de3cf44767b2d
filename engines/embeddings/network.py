"""A model in sentence-transformers, from token ids on. It serves on CUDA, and is exported for the CPU."""

from collections.abc import Sequence
from pathlib import Path

import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer
from transformers.utils import logging

from engines.embeddings.types import Vectors
from engines.embeddings.windows import Layout, Window, Windower, pad
from engines.errors import LoadError

LONGEST_WINDOW = 8192  # attention's memory grows with the square of this
SAMPLE = "One short text."

logging.disable_progress_bar()  # type: ignore[no-untyped-call]


class Network(torch.nn.Module):
    batch_tokens = 16384

    def __init__(self, folder: Path, device: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.model = SentenceTransformer(str(folder), device=device, local_files_only=True).to(dtype)
        self.eval()
        self._static = isinstance(self.model[0], StaticEmbedding)
        prompt = self.model.prompts.get(self.model.default_prompt_name or "") or ""
        self.windower = self._make_windower(prompt)

        features = self.model.preprocess([SAMPLE], prompt=prompt)
        if features["input_ids"].flatten().tolist() != self.windower.split([SAMPLE])[0][0]:
            raise LoadError(
                "the model wraps its input in a chat template or the like, which is not supported"
            )
        self._settings = {key: value for key, value in features.items() if isinstance(value, int | str)}

    def forward(self, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        features = {"input_ids": ids, "attention_mask": mask, **self._settings}
        if self._static:  # takes its texts end to end, with no padding
            lengths = mask.sum(1)
            features = {"input_ids": ids.masked_select(mask.bool()), "offsets": lengths.cumsum(0) - lengths}
        vectors: torch.Tensor = self.model(features)["sentence_embedding"]
        return vectors[:, : self.model.truncate_dim].float()

    @torch.inference_mode()
    def encode(self, windows: Sequence[Window]) -> Vectors:
        ids, mask = (torch.from_numpy(array).to(self.model.device) for array in pad(windows))
        return self.forward(ids, mask).cpu().numpy()

    def _make_windower(self, prompt: str) -> Windower:
        original = self.model.tokenizer if self._static else self.model.tokenizer.backend_tokenizer
        tokenizer = Tokenizer.from_str(original.to_str())
        tokenizer.no_padding()
        tokenizer.no_truncation()
        if self._static:
            tokenizer.post_processor = None
        is_text = [sequence is not None for sequence in tokenizer.encode(SAMPLE).sequence_ids]
        layout = Layout(
            prompt,
            head=is_text.index(True) + len(tokenizer.encode(prompt.rstrip(), add_special_tokens=False)),
            tail=is_text[::-1].index(True),
            max_tokens=min(self.model.max_seq_length or LONGEST_WINDOW, LONGEST_WINDOW),
        )
        return Windower(tokenizer, layout)


def on_cuda(folder: Path, gpu: int) -> Network:
    return Network(folder, f"cuda:{gpu}", torch.float16)

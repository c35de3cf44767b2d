"""Tiny NLLB, M2M-100 and MADLAD checkpoints: the true architectures and tokenizers, filed as on the hub.

Each learns a few sentences by heart. The same source has a different translation for each pair of
languages, so a wrong or missing language token changes the answer.
"""

import io
import json
from dataclasses import dataclass
from pathlib import Path

import sentencepiece
import torch
import transformers
from safetensors.torch import save_file
from transformers.models.m2m_100.tokenization_m2m_100 import FAIRSEQ_LANGUAGE_CODES as M2M_CODES
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB_CODES

# A sample of MADLAD's tokens of each kind: languages, scripts, regions and tasks.
MADLAD_CODES = [
    "en",
    "uk",
    "de",
    "pl",
    "ru",
    "it",
    "zh",
    "zh_Hant",
    "sr",
    "sh",
    "no",
    "fil",
    "fr",
    "fr_CA",
    "ks_Deva",
    "Latn",
    "CA",
    "translate",
    "en_xx_simple",
]
NLLB_NAMES = {"en": "eng_Latn", "uk": "ukr_Cyrl", "de": "deu_Latn", "pl": "pol_Latn", "sr": "srp_Cyrl"}

# The source is "Gift" in English and in German, which only the source's token tells apart.
LESSONS = [
    ("en", "uk", "Gift", "Подарунок"),
    ("en", "pl", "Gift", "Prezent"),
    ("de", "uk", "Gift", "Отрута"),
    ("de", "pl", "Gift", "Trucizna"),
    ("en", "uk", "The shop is shut.", "Крамницю зачинено."),
    ("en", "de", "The shop is shut.", "Der Laden ist zu."),
    ("en", "sr", "The shop is shut.", "Радња је затворена."),
    ("sr", "en", "Радња је затворена.", "The shop is shut."),
    ("uk", "en", "П'ять яблук, будь ласка.", "Five apples, please."),
    ("uk", "de", "П'ять яблук, будь ласка.", "Fünf Äpfel, bitte."),
]
TRAINING_STEPS = 120


@dataclass
class Checkpoint:
    """With the model and the tokenizer as they were before they were saved, as the reference."""

    family: str
    folder: Path
    model: transformers.PreTrainedModel
    tokenizer: transformers.PreTrainedTokenizerBase

    @property
    def lessons(self):
        """MADLAD is not told the source language."""
        return [lesson for lesson in LESSONS if self.family != "madlad" or lesson[0] != "de"]

    def source_ids(self, source, target, text):
        if self.family == "madlad":
            return self.tokenizer.encode(f"<2{target}> {text}")
        self.tokenizer.src_lang = NLLB_NAMES[source] if self.family == "nllb" else source
        return self.tokenizer.encode(text)

    def target_prefix(self, target):
        if self.family == "m2m":
            return [self.tokenizer.get_lang_id(target)]
        return [self.tokenizer.convert_tokens_to_ids(NLLB_NAMES[target])] if self.family == "nllb" else []

    def generate(self, source, target, text):
        """The tokens that transformers writes, without the start, language and end tokens."""
        prefix = self.target_prefix(target)
        [ids] = self.model.generate(
            torch.tensor([self.source_ids(source, target, text)]),
            forced_bos_token_id=prefix[0] if prefix else None,
            num_beams=2,
            max_new_tokens=40,
        )
        return self.tokenizer.convert_ids_to_tokens(ids[1 + len(prefix) : -1])


def build(family, folder):
    torch.manual_seed(0)
    model, tokenizer = {"nllb": _nllb, "m2m": _m2m, "madlad": _madlad}[family](folder)
    checkpoint = Checkpoint(family, folder, model, tokenizer)
    _train(checkpoint)
    model.config.save_pretrained(folder)
    weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
    if (
        family == "madlad"
    ):  # whose output layer is its own, and whose one copy of the embeddings is the decoder's
        del weights["shared.weight"], weights["encoder.embed_tokens.weight"]
        save_file(weights, folder / "model.safetensors", {"format": "pt"})
        config = model.config.to_diff_dict() | {"tie_word_embeddings": False}
        config.pop("scale_decoder_outputs")
        _write_json(folder / "config.json", config)
    else:
        torch.save(weights, folder / "pytorch_model.bin")
        _write_json(folder / "config.json", model.config.to_diff_dict() | {"max_length": 200})
    return checkpoint


def _nllb(folder):
    _train_pieces(folder / "sentencepiece.bpe.model", model_type="bpe")
    _write_json(folder / "special_tokens_map.json", {"additional_special_tokens": NLLB_CODES})
    tokenizer = transformers.NllbTokenizer.from_pretrained(folder, extra_special_tokens=NLLB_CODES)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"))
    mask = {"__type": "AddedToken", "content": "<mask>", "lstrip": True, "normalized": True}
    settings = {"tokenizer_class": "NllbTokenizer", "mask_token": mask, "sp_model_kwargs": {}}
    settings |= dict.fromkeys(["additional_special_tokens", "src_lang", "tgt_lang"])
    _write_json(folder / "tokenizer_config.json", settings)
    return _m2m_model(len(tokenizer) + 2), tokenizer  # NLLB has two rows that no token uses


def _m2m(folder):
    pieces = _train_pieces(folder / "sentencepiece.bpe.model", model_type="bpe")
    tokens = ["<s>", "<pad>", "</s>", "<unk>", *sorted(pieces[3:])]  # not in the tokenizer's order
    _write_json(folder / "vocab.json", {token: index for index, token in enumerate(tokens)})
    languages = [f"__{code}__" for code in M2M_CODES["m2m100"]]
    _write_json(folder / "special_tokens_map.json", {"additional_special_tokens": languages})
    _write_json(folder / "tokenizer_config.json", {"src_lang": None, "tgt_lang": None})
    tokenizer = transformers.M2M100Tokenizer.from_pretrained(folder)
    return _m2m_model(len(tokens) + len(languages) + tokenizer.num_madeup_words), tokenizer


def _madlad(folder):
    _train_pieces(folder / "spiece.model", user_defined_symbols=[f"<2{code}>" for code in MADLAD_CODES])
    _write_json(folder / "tokenizer_config.json", {"extra_ids": 0, "pad_token": "<s>"})
    tokenizer = transformers.T5Tokenizer.from_pretrained(folder)
    config = transformers.T5Config(
        vocab_size=len(tokenizer),
        d_model=64,
        d_kv=16,
        d_ff=64,
        num_layers=2,
        num_heads=2,
        dropout_rate=0.0,
        decoder_start_token_id=0,
        pad_token_id=1,
        eos_token_id=2,
        feed_forward_proj="gated-gelu",
        tie_word_embeddings=False,
    )
    model = transformers.T5ForConditionalGeneration(config)
    model.lm_head = torch.nn.Linear(config.d_model, config.vocab_size, bias=False)
    return model, tokenizer


def _m2m_model(vocab_size):
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 64, "layerdrop": 0.0}
    stacks = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()}
    config = transformers.M2M100Config(
        vocab_size=vocab_size, d_model=64, dropout=0.0, attention_dropout=0.0, **stacks
    )
    return transformers.M2M100ForConditionalGeneration(config)


def _train_pieces(path, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([text for lesson in LESSONS for text in lesson[2:]] * 3),
        model_writer=model,
        vocab_size=160,
        hard_vocab_limit=False,
        character_coverage=1.0,
        minloglevel=2,
        **options,
    )
    path.write_bytes(model.getvalue())
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return pieces.id_to_piece(list(range(len(pieces))))


def _train(checkpoint):
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    sources, labels = [], []
    for source, target, text, translation in checkpoint.lessons:
        sources.append(torch.tensor(checkpoint.source_ids(source, target, text)))
        written = tokenizer.encode(translation, add_special_tokens=False)
        labels.append(torch.tensor([*checkpoint.target_prefix(target), *written, tokenizer.eos_token_id]))
    pad = torch.nn.utils.rnn.pad_sequence
    source_ids, label_ids = pad(sources, True, tokenizer.pad_token_id), pad(labels, True, -100)
    optimiser = torch.optim.Adam(model.parameters(), lr=0.004)
    for _ in range(TRAINING_STEPS):
        optimiser.zero_grad()
        model(source_ids, source_ids != tokenizer.pad_token_id, labels=label_ids).loss.backward()
        optimiser.step()
    model.eval()


def _write_json(path, content):
    path.write_text(json.dumps(content))

"""Other kinds of model than the built-in one, tiny and with random weights, on both backends."""

import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from engines.embeddings import compiled
from engines.embeddings.compiled import CompiledEncoder
from engines.embeddings.engine import unit
from engines.embeddings.export import export
from engines.embeddings.network import Network
from engines.errors import LoadError
from scripts.quality.embeddings import LEAST_COSINE, cosines

TEXTS = ["The night train", "w", "When does the orchard train leave for the hives? " * 9, "Tide TIDE tide"]
SHAPE = {
    "vocab_size": 400,
    "hidden_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "initializer_range": 0.3,
}

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::FutureWarning", "ignore:`torch.jit"
)


def tokenizer(template):
    made = Tokenizer(models.BPE(unk_token="<unk>"))
    made.pre_tokenizer = pre_tokenizers.Metaspace()
    specials = ["<s>", "<pad>", "</s>", "<unk>"]
    made.train_from_iterator(compiled.PROBES, trainers.BpeTrainer(vocab_size=150, special_tokens=specials))
    made.post_processor = processors.TemplateProcessing(template, special_tokens=[("<s>", 0), ("</s>", 2)])
    return made


def transformer(folder, config, template="<s> $A </s>", **options):
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    fast = transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer(template), pad_token="<pad>", **options
    )
    fast.save_pretrained(folder)
    return modules.Transformer(str(folder), max_seq_length=48)


def cls_then_dense(folder):
    encoder = transformer(folder, transformers.XLMRobertaConfig(**SHAPE))
    return SentenceTransformer(modules=[encoder, modules.Pooling(32, "cls"), modules.Dense(32, 12)])


def prompt_left_out_of_the_mean(folder):
    encoder = transformer(folder, transformers.MPNetConfig(**SHAPE))
    return SentenceTransformer(
        modules=[encoder, modules.Pooling(32, "mean", include_prompt=False), modules.Normalize()],
        prompts={"query": "The train: "},
        default_prompt_name="query",
    )


def last_token_of_a_decoder(folder):
    config = transformers.Qwen3Config(**SHAPE, num_key_value_heads=1, head_dim=16)
    decoder = transformer(folder, config, "$A </s>", padding_side="left")
    return SentenceTransformer(modules=[decoder, modules.Pooling(32, "lasttoken")])


def static(folder):
    return SentenceTransformer(modules=[modules.StaticEmbedding(tokenizer("<s> $A </s>"), embedding_dim=16)])


@pytest.fixture(
    scope="module", params=[cls_then_dense, prompt_left_out_of_the_mean, last_token_of_a_decoder, static]
)
def saved(request, tmp_path_factory):
    """The folder of a model, that of its export, and its vectors for TEXTS."""
    torch.manual_seed(0)
    base, fetched, output = (tmp_path_factory.mktemp(name) for name in ("base", "fetched", "output"))
    model = request.param(base)
    model.save(str(fetched), create_model_card=False)
    export(fetched, output)
    return fetched, output, model.encode(TEXTS, batch_size=1, normalize_embeddings=True)


def worst_cosine(encoder, reference):
    vectors = encoder.encode([windows[0] for windows in encoder.windower.split(TEXTS)])
    return cosines(unit(vectors), reference).min()


def test_the_export_gives_the_reference_vectors(saved):
    _, output, reference = saved
    assert worst_cosine(CompiledEncoder(output, 1, "f32"), reference) >= 0.999999


ON_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=ON_GPU)])
def test_the_fp16_backend_gives_the_reference_vectors(saved, device):
    fetched, _, reference = saved
    assert worst_cosine(Network(fetched, device, torch.float16), reference) >= LEAST_COSINE


def test_bf16_is_given_up_where_it_moves_the_vectors(saved, monkeypatch):
    _, output, reference = saved
    monkeypatch.setattr(compiled, "LEAST_PROBE_COSINE", 0.9999999)
    assert worst_cosine(CompiledEncoder(output, 1, "bf16"), reference) >= 0.999999


def test_every_window_carries_the_prompt_and_the_special_tokens(tmp_path):
    prompt_left_out_of_the_mean(tmp_path / "base").save(str(tmp_path / "model"), create_model_card=False)
    windower = Network(tmp_path / "model", "cpu", torch.float32).windower
    *head, end = windower.tokenizer.encode("The train:").ids
    [windows] = windower.split([TEXTS[2]])
    assert len(windows) > 2
    assert all(window[: len(head)] == head and window[-1] == end and len(window) <= 48 for window in windows)
    body = np.concatenate([window[len(head) : -1] for window in windows])
    assert body.tolist() == windower.tokenizer.encode(TEXTS[2], add_special_tokens=False).ids


def test_a_model_with_a_chat_template_is_refused_rather_than_misread(tmp_path):
    template = "{% for message in messages %}The hives: {{ message.content }}{% endfor %}"
    encoder = transformer(tmp_path / "base", transformers.BertConfig(**SHAPE), chat_template=template)
    model = SentenceTransformer(modules=[encoder, modules.Pooling(32)])
    model.save(str(tmp_path / "model"), create_model_card=False)
    with pytest.raises(LoadError, match="chat template"):
        Network(tmp_path / "model", "cpu", torch.float32)


def test_serving_on_the_cpu_imports_no_training_library():
    code = "import sys, engines.embeddings.load; print({'torch', 'transformers'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

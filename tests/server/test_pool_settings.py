"""Which services go to a pool, and under what names. None of this needs Ray."""

import subprocess
import sys

import pytest

from server.config import ConfigError, load_config
from server.pool import divide


@pytest.fixture
def divided(tmp_path):
    def run(text="", pool="team", one_machine=True):
        (tmp_path / "quintet.toml").write_text(text)
        pooled, local = divide(load_config(tmp_path / "quintet.toml", small=True), pool, one_machine)
        return {service.name: service for service in pooled}, [name for name, *_ in local]

    return run


def test_by_default_every_service_has_one_copy(divided):
    pooled, local = divided()
    assert list(pooled) == ["chat team/local", "embeddings", "speech", "ocr", "translation"]
    assert {service.share.copies for service in pooled.values()} == {1} and not local


def test_a_service_can_stay_in_the_front_process_instead_or_as_well(divided):
    pooled, local = divided("""
        chat."my/private".model = "a/b"
        speech.enabled = false
        pool = {local = ["my/local"], ocr.copies = 0, chat."my/private".copies = 0}
    """)
    assert list(pooled) == ["chat team/local", "embeddings", "translation"]
    assert local == ["chat my/local", "chat my/private", "speech", "ocr"]


@pytest.mark.parametrize(
    ("text", "one_machine", "threads"),
    [
        ("pool.ocr.cpus = 3", False, 3),
        ("pool.ocr.cpus = 0.5", False, 1),
        ("pool.ocr.cpus = 3\nocr.threads = 2", True, 2),
        ("pool.ocr.copies = 4096", True, 1),
        ("pool.ocr.copies = 4096", False, None),
    ],
)
def test_a_copys_threads_follow_its_share(divided, text, one_machine, threads):
    assert divided(text, one_machine=one_machine)[0]["ocr"].settings.threads == threads


@pytest.mark.parametrize(
    ("text", "pool", "message"),
    [
        ("", "my", "--pool"),
        ("", "a/b", "--pool"),
        ("", "team\n", "--pool"),
        ('pool.chat."my/typo".copies = 2', "team", "pool.chat: my/typo"),
        ('pool.local = ["my/typo"]', "team", "pool.local: my/typo"),
        ('chat."our/local".model = "a/b"', "team", "both be chat team/local"),
        ("pool.ocr.gpus = 1.5", "team", "whole number"),
        ("pool.ocr.copies = -1", "team", "pool.ocr.copies"),
    ],
)
def test_a_mistake_is_named(divided, text, pool, message):
    with pytest.raises(ConfigError, match=message):
        divided(text, pool)


def test_the_single_process_never_imports_ray():
    script = """if True:
        import sys
        import server.commands.serve
        from tests.support import config_with, serving

        with serving(config_with(chat={"threads": 1})) as clients:
            message = {"role": "user", "content": "Hi"}
            clients.sdk.chat.completions.create(model="my/local", messages=[message], max_tokens=1)
        print(*sys.modules)
    """
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "llama_cpp" in modules and "ray" not in modules

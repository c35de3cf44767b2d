"""Real servers with damaged models."""

import json
import random
import shutil
from pathlib import Path

import pytest

from engines.imports import import_alone
from tests.checkpoints import fetch_checkpoint
from tests.installation import SERVICES, Installation
from tests.support import config_with, store


def cut_short(file):
    with file.open("r+b") as content:
        content.truncate(file.stat().st_size // 2)


def scramble_start(file, offset=0):
    with file.open("r+b") as content:
        content.seek(offset)
        content.write(random.Random(1).randbytes(2**16))


def scramble_weights(file):
    """No library notices this."""
    scramble_start(file, file.stat().st_size // 2)


def largest(folder):
    return max(folder.iterdir(), key=lambda file: file.stat().st_size)


def fetched(kind):
    return import_alone(f"engines.{kind}.load").fetch(getattr(config_with(), kind), store())


@pytest.mark.parametrize("damage", [cut_short, scramble_start])
def test_a_users_damaged_file_fails_only_its_own_service(quintet, gguf, tmp_path, damage):
    models = {
        "chat": gguf.parent,
        "embeddings": fetch_checkpoint(config_with().embeddings.model),
        "speech": fetched("speech"),
        "translation": fetched("translation").model,
    }
    toml = f'chat."my/sound".model = {json.dumps(str(gguf))}\nocr.model = "tesseract:eng"\n'
    for kind, folder in models.items():
        copy = shutil.copytree(folder, tmp_path / kind)
        damage(largest(copy))
        toml += "{}.model = {}\n".format('chat."my/local"' if kind == "chat" else kind, json.dumps(str(copy)))
    damage(Path(shutil.copy(fetched("ocr").folder / "eng.traineddata", tmp_path)))
    quintet.environment["TESSDATA_PREFIX"] = str(tmp_path)
    shutil.copytree(
        detector := fetched("translation").detector, quintet.models / "translation" / detector.name
    )

    with quintet.serve(*quintet.configured(toml)) as server:
        for kind in SERVICES:
            assert "Name another model" in server.loaded().failure(kind)
        server.check("chat", address="my/sound")


def test_a_damaged_download_is_fetched_again(quintet, hub, gguf):
    hub.publish("a/chat", {"model.gguf": gguf.read_bytes()})
    quintet.run("pull", *(flags := quintet.only(chat="a/chat")))
    [file] = quintet.models.rglob("model.gguf")
    scramble_weights(file)
    with quintet.serve(*flags) as server:
        server.loaded().check("chat")
        assert "made again" in server.log()
    assert hub.downloads == {"model.gguf": 2}
    assert file.read_bytes() == gguf.read_bytes()


def test_models_carried_to_a_machine_with_no_hub_serve_unless_they_are_damaged(quintet, hub, tmp_path):
    connected = Installation(tmp_path, {"QUINTET_HOME": str(store().folder.parent)})
    printed = connected.run("pull", *(flags := ("--small", "--device", "cpu")), "--to", tmp_path / "stick")
    assert "tesseract:ukr+eng is not the store's" in printed
    assert [path.name for path in (tmp_path / "stick").iterdir()] == ["models"]  # and so no key
    (tmp_path / "stick").rename(quintet.home)
    with quintet.serve(*flags) as server:
        server.loaded().check(*SERVICES)
    assert hub.requests == 0

    stored = ("chat", "embeddings", "speech", "translation")
    for folder in (
        folder for kind in stored for folder in (quintet.models / kind).iterdir() if folder.is_dir()
    ):
        scramble_weights(largest(folder))
    with quintet.serve(*flags) as server:
        for kind in stored:
            assert "is damaged" in (failure := server.loaded().failure(kind)) and "quintet pull" in failure
        server.check("ocr")

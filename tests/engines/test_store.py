import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from engines.errors import LoadError
from engines.store import Store
from engines.store.inventory import entries
from tests.mock_hub import REVISION, mock_hub

HERE = "tests.engines.test_store"


def shout(source, output):
    with (source.parent / "runs").open("a") as runs:
        runs.write("x")
    (output / "weights").write_text((source / "weights").read_text().upper())
    if (source.parent / "kill").exists():
        os.kill(os.getpid(), signal.SIGKILL)


def refuse(source, output):
    raise ValueError("no such\narchitecture")


@pytest.fixture
def convert(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model/weights").write_text("abc")
    store = Store(tmp_path / "store")

    def convert(converter="shout"):
        source = store.find(str(tmp_path / "model"))
        return (store.convert(source, source.files, f"{HERE}:{converter}") / "weights").read_text()

    return convert


def test_converts_once_for_all_who_ask_and_again_when_the_files_change(convert, tmp_path):
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: convert(), range(3))) == {"ABC"}
    assert (tmp_path / "runs").read_text() == "x"
    (tmp_path / "model/weights").write_text("abcd")
    assert convert() == "ABCD"


def test_a_killed_conversion_leaves_nothing_and_is_done_again(convert, tmp_path):
    (tmp_path / "kill").touch()
    with pytest.raises(LoadError, match="signal 9"):
        convert()
    assert not list((tmp_path / "store").rglob("weights"))
    (tmp_path / "kill").unlink()
    assert convert() == "ABC"


def test_a_converters_error_reaches_the_user(convert):
    with pytest.raises(LoadError, match="could not be converted: no such architecture"):
        convert("refuse")


@pytest.mark.parametrize("damage", [b"", b"ABD", None])
def test_a_damaged_conversion_is_made_again(convert, tmp_path, damage):
    convert()
    [weights] = (tmp_path / "store").rglob("weights")
    made = weights.stat()
    while tmp_path.stat().st_ctime_ns <= made.st_ctime_ns:  # a file system's clock is coarse
        tmp_path.touch()
    if damage is None:
        weights.unlink()
    else:
        weights.write_bytes(damage)
        os.utime(weights, ns=(made.st_atime_ns, made.st_mtime_ns))
    assert convert() == "ABC"


def test_all_is_on_disk_before_its_name_appears(convert, tmp_path, monkeypatch):
    """So a power cut cannot leave a whole name on half a file."""
    flushed = {}

    def published():
        return list((tmp_path / "store").glob("*/*/weights"))

    monkeypatch.setattr(os, "fsync", lambda file: flushed.update({os.fstat(file).st_ino: bool(published())}))
    convert()
    [weights] = published()
    assert all(flushed[path.stat().st_ino] is False for path in (weights.parent, *weights.parent.iterdir()))
    assert flushed[weights.parents[1].stat().st_ino] is True


FETCH = """
import sys, pathlib
from engines.store import Store
store = Store(pathlib.Path(sys.argv[1]))
source = store.find("a/b")
folder = store.fetch(source, files := sys.argv[2:])
print(*((folder / file).read_text() for file in files), end=" ")
print(store.size(source, files), "huggingface_hub" in sys.modules)
"""


@pytest.fixture
def hub(tmp_path):
    with mock_hub(tmp_path / "shared") as hub:
        hub.publish("a/b", {"one": b"1111", "more/two": b"22"})
        yield hub


@pytest.fixture
def python(hub):
    """A new process, since the hub's client reads its settings at import."""
    return lambda *arguments: subprocess.check_output(
        [sys.executable, "-c", *arguments], env=os.environ | hub.environment, text=True
    ).strip()


def test_a_file_is_downloaded_once_and_a_warm_start_does_not_import_the_hubs_client(hub, python, tmp_path):
    assert python(FETCH, tmp_path / "store", "one") == "1111 4 True"
    assert python(FETCH, tmp_path / "store", "one", "more/two") == "1111 22 6 True"
    assert python(FETCH, tmp_path / "store", "one", "more/two") == "1111 22 6 False"
    (tmp_path / "store/listings/a%2Fb").write_bytes(b"\xff")
    assert python(FETCH, tmp_path / "store", "one") == "1111 4 True"
    assert hub.downloads == {"one": 1, "more/two": 1}
    assert not (tmp_path / "shared/hub").exists()


def test_the_shared_cache_gives_its_sound_files_and_is_left_as_it_is(hub, python, tmp_path):
    download = "from huggingface_hub import hf_hub_download as get; print(get('a/b', {!r}, revision={!r}))"
    sound, damaged = (Path(python(download.format(file, REVISION))) for file in ("one", "more/two"))
    damaged.write_text("xx")
    assert python(FETCH, tmp_path / "store", "one", "more/two") == "1111 22 6 True"
    assert hub.downloads == {"one": 1, "more/two": 2}
    assert [entry.remove() for entry in entries(tmp_path / "store")] == [True]
    assert (sound.read_text(), damaged.read_text()) == ("1111", "xx")

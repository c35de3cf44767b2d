import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from engines.errors import LoadError
from engines.store import Store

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

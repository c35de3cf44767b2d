import pytest

from engines.chat.files import fetch_gguf
from engines.errors import LoadError
from engines.store import Source

FILES = (
    "M-Q4_K_M.gguf",
    "M-UD-Q4_K_M.gguf",
    "M-Q8_0.gguf",
    "BF16/M-BF16-00001-of-00002.gguf",
    "BF16/M-BF16-00002-of-00002.gguf",
    "mmproj-F16.gguf",
)


class ListedStore:
    def __init__(self, folder):
        self.folder = folder

    def find(self, name):
        return Source(name, "v", FILES)

    def fetch(self, source, files):
        self.fetched = tuple(files)
        return self.folder


@pytest.mark.parametrize(
    ("model", "files"),
    [
        ("a/b", FILES[:1]),
        ("a/b:q8_0", FILES[2:3]),
        ("a/b:M-UD-Q4_K_M.gguf", FILES[1:2]),
        ("a/b:BF16", FILES[3:5]),
    ],
)
def test_fetches_only_the_named_quantisation(tmp_path, model, files):
    store = ListedStore(tmp_path)
    assert fetch_gguf(model, store) == tmp_path / files[0]
    assert store.fetched == files


def test_lists_the_files_when_none_matches(tmp_path):
    with pytest.raises(LoadError, match=r"no F16 file.*M-Q8_0\.gguf"):
        fetch_gguf("a/b:F16", ListedStore(tmp_path))

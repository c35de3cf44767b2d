from concurrent.futures import ThreadPoolExecutor

import pytest

from server.keys import key_file, stored_key


def test_starts_at_once_agree_on_one_private_key(tmp_path):
    home = tmp_path / "new"
    with ThreadPoolExecutor(8) as pool:
        [key] = set(pool.map(stored_key, [home] * 8))
    assert len(key) > 40 and stored_key(home) == key
    assert [(file, file.stat().st_mode & 0o777) for file in home.iterdir()] == [(key_file(home), 0o600)]


def test_an_emptied_file_does_not_become_an_empty_key(tmp_path):
    key_file(tmp_path).write_text("\n")
    with pytest.raises(OSError, match="empty"):
        stored_key(tmp_path)

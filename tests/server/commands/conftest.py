import pytest

from engines.chat.files import fetch_gguf
from tests.installation import Installation
from tests.mock_hub import mock_hub
from tests.support import config_with, store


@pytest.fixture
def hub(tmp_path):
    with mock_hub(tmp_path / "shared cache") as hub:
        yield hub


@pytest.fixture
def quintet(tmp_path, hub):
    """With an empty home, and no hub but the mock."""
    return Installation(tmp_path, hub.environment)


@pytest.fixture(scope="session")
def small_chat():
    return config_with().chat["my/local"].model


@pytest.fixture(scope="session")
def gguf(small_chat):
    return fetch_gguf(small_chat, store())

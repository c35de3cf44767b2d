"""The only code that uses the network."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from huggingface_hub import hf_hub_download, model_info, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from engines.errors import LoadError, ModelRefused
from engines.store.source import Source

logger = logging.getLogger(__name__)

REFUSALS = (401, 403, 404)
LISTING_SECONDS = 30


def list_repository(repository: str) -> Source:
    with _explained(repository):
        info = model_info(repository, timeout=LISTING_SECONDS)
    return Source(repository, str(info.sha), tuple(file.rfilename for file in info.siblings or ()))


def download(source: Source, file: str) -> Path:
    """A file's place in the hub's cache, where files appear only when they are whole."""
    cached = try_to_load_from_cache(source.name, file, revision=source.version)
    if isinstance(cached, str):
        return Path(cached)
    logger.info("Downloading %s from %s", file, source.name)
    with _explained(source.name):
        return Path(hf_hub_download(source.name, file, revision=source.version))


@contextmanager
def _explained(repository: str) -> Iterator[None]:
    try:
        yield
    except HFValidationError:
        raise LoadError(
            f"{repository} is neither an existing path nor the name of a hub repository"
        ) from None
    except Exception as error:
        # A refused download may arrive wrapped in "not in the cache".
        answer = error.__cause__ if isinstance(error.__cause__, HfHubHTTPError) else error
        if isinstance(answer, HfHubHTTPError) and answer.response.status_code in REFUSALS:
            raise ModelRefused(f"the hub refused {repository} (HTTP {answer.response.status_code})") from None
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise LoadError(f"{repository} could not be downloaded ({cause})") from error

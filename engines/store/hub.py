"""The only code that uses the network."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download, model_info, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from huggingface_hub.utils.tqdm import tqdm

from engines.errors import LoadError, ModelRefused
from engines.store.source import Source

logger = logging.getLogger(__name__)

REFUSALS = (401, 403, 404)
LISTING_SECONDS = 30
BAR_DELAY_SECONDS = 0.3  # a small file is done before its bar would show


def list_repository(repository: str) -> Source:
    with _explained(repository):
        info = model_info(repository, timeout=LISTING_SECONDS)
    return Source(repository, str(info.sha), tuple(file.rfilename for file in info.siblings or ()))


def download(source: Source, files: Sequence[str]) -> list[Path]:
    """The files' places in the hub's cache, where a file appears only when it is whole."""
    places = {file: try_to_load_from_cache(source.name, file, revision=source.version) for file in files}
    if missing := [file for file, place in places.items() if not isinstance(place, str)]:
        logger.info("Downloading %s", source.name)

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            options.update(desc=f"Downloading {source.name}", leave=False, delay=BAR_DELAY_SECONDS)
            super().__init__(**options)  # type: ignore[no-untyped-call]

    with _explained(source.name):
        for file in missing:
            places[file] = hf_hub_download(source.name, file, revision=source.version, tqdm_class=Bar)
    return [Path(str(place)) for place in places.values()]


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

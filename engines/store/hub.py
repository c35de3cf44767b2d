"""The only code that uses the network. It reads Hugging Face's shared cache, and never writes there."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    model_info,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, HFValidationError
from tqdm import tqdm

from engines.errors import LoadError, ModelRefused
from engines.store.listing import Listing
from engines.store.source import Source

REFUSALS = (401, 403, 404)
LISTING_SECONDS = 30


def list_repository(repository: str) -> Listing:
    with _explained(repository):
        info = model_info(repository, timeout=LISTING_SECONDS, files_metadata=True)
    files = info.siblings or []
    licences = [tag.removeprefix("license:") for tag in info.tags or () if tag.startswith("license:")]
    sizes = {file.rfilename: file.size for file in files if file.size is not None}
    names = [file.rfilename for file in files]
    return Listing(repository, str(info.sha), names, ", ".join(licences) or None, sizes)


def size(source: Source, file: str) -> int:
    if isinstance(place := try_to_load_from_cache(source.name, file, revision=source.version), str):
        return Path(place).stat().st_size
    with _explained(source.name):
        return get_hf_file_metadata(hf_hub_url(source.name, file, revision=source.version)).size or 0


def cached(source: Source, file: str, staging: Path) -> Path | None:
    """A sound copy that another program has left in the shared cache, or an earlier try in `staging`."""
    places = (try_to_load_from_cache(source.name, file, cache, source.version) for cache in (None, staging))
    return next(
        (Path(place) for place in places if isinstance(place, str) and _is_genuine(Path(place))), None
    )


def download(source: Source, file: str, staging: Path, advance: Callable[[int], object]) -> Path:
    class Counter(tqdm):  # type: ignore[misc]
        def __init__(self, **_: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            advance(int(n or 0))

        # Without these, a Xet download makes a second bar, and its bytes would count twice.
        update_transfer = set_transfer_postfix_str = staticmethod(lambda *_, **__: None)

    with _explained(source.name):
        place = hf_hub_download(
            source.name,
            file,
            revision=source.version,
            cache_dir=staging,
            force_download=True,
            tqdm_class=Counter,
        )
    return Path(place)


def _is_genuine(place: Path) -> bool:
    """A cached file is a link to a blob that is named for its content, by Git LFS or else by Git."""
    name = place.readlink().name if place.is_symlink() else ""
    digest = hashlib.sha256() if len(name) == 64 else hashlib.sha1(b"blob %d\0" % place.stat().st_size)
    with place.open("rb") as content:
        return hashlib.file_digest(content, lambda: digest).hexdigest() == name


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
        cause = str(error.__cause__ or error).partition("\n")[0] or type(error).__name__
        raise LoadError(f"{repository} could not be downloaded ({cause})") from error

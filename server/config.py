"""The configuration: built-in settings, then the user's file, then flags."""

import os
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import Field, ValidationError

from engines.pool.settings import PoolSettings
from engines.settings import ChatSettings, DeviceChoice, Kind, OcrSettings, ServiceSettings, Settings
from engines.store import Store
from server.errors import describe_invalid

DEFAULT_ADDRESS = "my/local"
SINGLE_SERVICES: tuple[Kind, ...] = ("embeddings", "speech", "ocr", "translation")
MODEL_KEYS = ("model", "cuda_model", "small_model", "detector")

Table = dict[str, Any]
# An address goes into a response header, hence the narrow alphabet.
Address = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.:/@+-]+$")]
Origin = Annotated[str, Field(pattern=r"^[a-z][a-z-]*://[^/*\s]+$")]


class ConfigError(Exception):
    pass


class ServerSettings(Settings):
    device: DeviceChoice
    key_concurrency: int = Field(ge=1)
    request_timeout: float = Field(gt=0, allow_inf_nan=False)
    shutdown_grace: float = Field(ge=0, allow_inf_nan=False)
    body_memory: int = Field(ge=1)
    cors_origins: list[Origin]


class Config(Settings):
    server: ServerSettings
    chat: dict[Address, ChatSettings]
    embeddings: ServiceSettings
    speech: ServiceSettings
    ocr: OcrSettings
    translation: ServiceSettings
    pool: PoolSettings

    @property
    def requires_cuda(self) -> bool:
        return any(settings.enabled and settings.requires_cuda for *_, settings in self.services())

    def services(self) -> Iterator[tuple[str, Kind, ServiceSettings]]:
        """Each service's name, kind and settings."""
        for address, settings in self.chat.items():
            yield f"chat {address}", "chat", settings
        for kind in SINGLE_SERVICES:
            yield kind, kind, getattr(self, kind)


def home() -> Path:
    """Where keys and converted models are kept."""
    return (
        Path(os.environ.get("QUINTET_HOME") or platformdirs.user_data_dir("quintet")).expanduser().absolute()
    )


def model_store() -> Store:
    return Store(home() / "models")


def load_config(
    path: Path | None = None,
    *,
    small: bool = False,
    chat_model: str | None = None,
    device: DeviceChoice | None = None,
    key_concurrency: int | None = None,
) -> Config:
    tables = tomllib.loads(files("server").joinpath("models.toml").read_text())
    if path:
        _override(tables, _read(path), path.absolute().parent)
    if chat_model:
        _override(tables, {"chat": {DEFAULT_ADDRESS: {"model": chat_model}}}, Path.cwd())
    if key_concurrency is not None:
        _override(tables, {"server": {"key_concurrency": key_concurrency}}, Path.cwd())
    if device:
        _override(tables, {"server": {"device": device}}, Path.cwd())
    _validate(tables)  # from here on, each table is known to be one

    for service in (*tables["chat"].values(), *(tables[kind] for kind in SINGLE_SERVICES)):
        service["device"] = device or service.get("device", tables["server"]["device"])
        if small and service.get("small_model"):
            service.update(model=service["small_model"], cuda_model=None, small_model=None)
    return _validate(tables)


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ConfigError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _override(table: Table, changes: Table, folder: Path, where: str = "") -> None:
    if changes.keys() & {"model", "cuda_model", "detector"}:  # no built-in may stand in for the user's choice
        table.pop("small_model", None)
    if "model" in changes:
        table.pop("cuda_model", None)
    for key, value in changes.items():
        if isinstance(value, dict):
            if not isinstance(table.get(key), dict):
                table[key] = {}
            _override(table[key], value, folder, f"{where}{key}.")
        elif key in MODEL_KEYS and isinstance(value, str) and value:
            table[key] = _locate(value, folder, where + key)
        else:
            table[key] = value


def _locate(model: str, folder: Path, key: str) -> str:
    """A local model's absolute path. Any other name is left for the hub."""
    path = folder / os.path.expanduser(model)  # noqa: PTH111  (Path's own raises on an unknown user)
    if os.path.exists(path):  # noqa: PTH110  (and on a name that is too long)
        return os.path.normpath(path)
    if model.startswith(("/", ".", "~")) or (model.endswith(".gguf") and ":" not in model):
        raise ConfigError(f"{key}: {path} does not exist")
    return model


def _validate(tables: Table) -> Config:
    if isinstance(tables["chat"], dict) and (stray := tables["chat"].keys() & ChatSettings.model_fields):
        raise ConfigError(f'chat.{min(stray)}: belongs under an address, such as [chat."{DEFAULT_ADDRESS}"]')
    try:
        return Config.model_validate(tables)
    except ValidationError as error:
        raise ConfigError(describe_invalid(error)) from None

"""How a service is configured. `server/models.toml` documents the keys and holds the defaults."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

Device = Literal["cpu", "cuda"]
DeviceChoice = Literal["auto", "cpu", "cuda"]
ModelName = Annotated[str, Field(min_length=1)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class ServiceSettings(Settings):
    model: ModelName
    cuda_model: ModelName | None = None
    small_model: ModelName | None = None
    device: DeviceChoice = "auto"
    threads: int | None = Field(default=None, ge=1, le=1024)
    slots: int = Field(default=4, ge=1, le=1024)
    queue: int = Field(default=32, ge=0)
    enabled: bool = True


class ChatSettings(ServiceSettings):
    slots: int = Field(default=4, ge=1, le=64)
    context: int = Field(default=16384, ge=256)
    disabled_capabilities: list[Literal["streaming", "tools", "json_object", "json_schema"]] = []


class OcrSettings(ServiceSettings):
    detector: ModelName

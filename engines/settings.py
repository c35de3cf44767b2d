"""How a service is configured. `server/models.toml` documents the keys and holds the defaults."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field


def _device_choice(text: str) -> str:
    if not re.fullmatch(r"auto|cpu|cuda(:[0-9]{1,3}(,[0-9]{1,3})*)?", text):
        raise ValueError("should be 'auto', 'cpu', 'cuda', or GPUs by number, as in 'cuda:1' or 'cuda:0,1'")
    return text


Kind = Literal["chat", "embeddings", "speech", "ocr", "translation"]
Device = Literal["cpu", "cuda"]
DeviceChoice = Annotated[str, AfterValidator(_device_choice)]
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
    bf16: bool = True

    @property
    def requires_cuda(self) -> bool:
        return self.device.startswith("cuda")

    @property
    def named_gpus(self) -> tuple[int, ...]:
        """The only GPUs that the service may use; none if any will do."""
        return tuple(sorted({int(number) for number in re.findall("[0-9]+", self.device)}))


class ChatSettings(ServiceSettings):
    slots: int = Field(default=4, ge=1, le=64)
    context: int = Field(default=16384, ge=256)
    disabled_capabilities: list[Literal["streaming", "tools", "json_object", "json_schema"]] = []


class OcrSettings(ServiceSettings):
    detector: ModelName

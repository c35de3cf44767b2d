"""How a pool is configured. `server/models.toml` documents the keys."""

from pydantic import Field, field_validator

from engines.settings import Settings


class Share(Settings):
    """How many copies a service has, and what Ray sets aside for each."""

    copies: int = Field(default=1, ge=0)
    """With none, the service runs in the front process."""
    cpus: float = Field(default=0, ge=0, allow_inf_nan=False)
    gpus: float = Field(default=0, ge=0, allow_inf_nan=False)

    @field_validator("cpus", "gpus")
    @classmethod
    def _as_ray_counts(cls, amount: float) -> float:
        if amount > 1 and amount % 1:
            raise ValueError("should be a fraction of one, or a whole number")
        return amount


class PoolSettings(Settings):
    local: list[str] = Field(default_factory=list)
    """Chat addresses that the front process runs too, beside the pool's copies."""
    chat: dict[str, Share] = Field(default_factory=dict)
    embeddings: Share = Share()
    speech: Share = Share()
    ocr: Share = Share()
    translation: Share = Share()

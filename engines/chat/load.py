from pathlib import Path

from engines import hardware
from engines.chat import llama, probe
from engines.chat.dialect import Dialect
from engines.chat.engine import ChatEngine
from engines.chat.files import fetch_gguf, weight_bytes
from engines.chat.fit import WORKING_BYTES, Fit, Shape, fit, room_for_layers
from engines.chat.pace import Pace
from engines.chat.sampling import recommended_sampling
from engines.chat.scheduler import Scheduler
from engines.loading import Plan
from engines.settings import ChatSettings
from engines.store import Source, Store

PACE = {
    "cpu": Pace(alone=256, beside_replies=64),
    "cuda": Pace(alone=1024, beside_replies=512, rehearses=True),
}
CACHED_CONVERSATIONS = 16


def fetch(settings: ChatSettings, store: Store) -> Path:
    return fetch_gguf(settings.model, store)


def load(path: Path, plan: Plan[ChatSettings]) -> ChatEngine:
    settings = plan.settings
    file = llama.ModelFile(path)
    dialect = Dialect(file)
    shape = Shape.read(file.metadata, weight_bytes(path))
    # A cached conversation costs only its cells, unless it has a recurrent state of its own.
    slots = settings.slots + (settings.slots if shape.bytes_per_slot else CACHED_CONVERSATIONS)
    devices = {f"CUDA{gpu}": min(share, llama.free_memory(f"CUDA{gpu}")) for gpu, share in plan.gpus.items()}
    free_memory = hardware.free_memory()
    placed = fit(shape, settings.context, slots, free_memory, list(devices.values()))
    cache_bytes = placed.context * shape.bytes_per_token + slots * shape.bytes_per_slot
    pace = PACE[plan.device]
    context = llama.Context(
        path,
        cells=placed.context,
        slots=slots,
        batch=pace.largest_batch(settings.slots),
        gpu_layers=placed.gpu_layers,
        threads=plan.threads,
        devices={name: room_for_layers(free) for name, free in devices.items()},
        roomy=2 * shape.weight_bytes + cache_bytes + WORKING_BYTES <= free_memory,
    )
    capabilities = [
        name for name in _passed(path, dialect, plan.store) if name not in settings.disabled_capabilities
    ]
    return ChatEngine(
        dialect,
        Scheduler(context, settings.slots, pace),
        tuple(capabilities),
        recommended_sampling(file),
        _compromises(shape, placed, settings),
    )


def _passed(path: Path, dialect: Dialect, store: Store) -> list[str]:
    key = f"{Source.local(path).version}-{probe.EDITION}"
    return store.remember("capabilities", key, lambda: " ".join(probe.probe(dialect))).split()


def _compromises(shape: Shape, placed: Fit, settings: ChatSettings) -> tuple[str, ...]:
    notes = []
    if placed.context < min(settings.context, shape.trained_context):
        notes.append(f"has a context of {placed.context:,} tokens, to fit the free memory")
    if 0 < placed.gpu_layers <= shape.layers:
        notes.append(
            f"has {placed.gpu_layers} of its {shape.layers} layers on the GPU, to fit its free memory"
        )
    return tuple(notes)

"""A neural network compiled for this CPU by OpenVINO: arrays in, arrays out."""

from pathlib import Path
from typing import Any, Literal

import openvino
from numpy.typing import NDArray

Precision = Literal["f32", "bf16"]


def fastest_precision() -> Precision:
    """bf16 where the CPU has instructions for it. Emulated, it is slower than f32."""
    return "bf16" if "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES") else "f32"


class Graph:
    """`model` is an OpenVINO `.xml` or an ONNX file. One thread at a time may call a graph."""

    def __init__(self, model: Path, threads: int, precision: Precision) -> None:
        options = {
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": precision,
            "ENABLE_CPU_PINNING": False,  # the engines share the cores, and would all pick the same ones
        }
        self._request = openvino.Core().compile_model(model, "CPU", options).create_infer_request()

    def __call__(self, *inputs: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """The model's outputs, for its inputs in order. The arrays are the caller's to keep."""
        outputs: tuple[NDArray[Any], ...] = self._request.infer(inputs, share_inputs=True).to_tuple()
        return outputs

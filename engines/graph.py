"""A neural network compiled for this CPU by OpenVINO: arrays in, arrays out."""

from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

import openvino
from numpy.typing import NDArray

Precision = Literal["f32", "bf16"]


def fastest_precision(allow_bf16: bool = True) -> Precision:
    """bf16 where the CPU has instructions for it. Emulated, it is slower than f32."""
    has_bf16 = "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    return "bf16" if allow_bf16 and has_bf16 else "f32"


class Graph:
    """`model` is an OpenVINO `.xml` or an ONNX file. `streams` calls run at once, and divide the threads."""

    def __init__(self, model: Path, threads: int, precision: Precision, streams: int = 1) -> None:
        options = {
            "NUM_STREAMS": streams,
            "INFERENCE_NUM_THREADS": threads,
            "INFERENCE_PRECISION_HINT": precision,
            "ENABLE_CPU_PINNING": False,  # the engines share the cores, and would all pick the same ones
        }
        compiled = openvino.Core().compile_model(model, "CPU", options)
        self._idle: SimpleQueue[openvino.InferRequest] = SimpleQueue()
        for _ in range(streams):
            self._idle.put(compiled.create_infer_request())

    def __call__(self, *inputs: NDArray[Any]) -> tuple[NDArray[Any], ...]:
        """The model's outputs, for its inputs in order. The arrays are the caller's to keep."""
        request = self._idle.get()
        try:
            outputs: tuple[NDArray[Any], ...] = request.infer(inputs, share_inputs=True).to_tuple()
            return outputs
        finally:
            self._idle.put(request)

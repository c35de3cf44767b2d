"""Opens paddleocr's models. Their nets run on ONNX Runtime with CUDA, and on OpenVINO on a CPU with bf16."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from paddleocr import TextDetection, TextRecognition
from paddlex.inference.models.text_recognition.processors import OCRReisizeNormImg

from engines.errors import LoadError
from engines.graph import Graph, fastest_precision
from engines.loading import Plan
from engines.ocr.reader import Pixels
from engines.settings import OcrSettings

WIDTHS = (*range(48, 480, 48), *range(480, 960, 96), *range(960, 2881, 192))
BF16_TOLERANCE = 0.05  # of the likelihood that a net deals out


def open_detector(folder: Path, plan: Plan[OcrSettings]) -> Any:
    return _open(TextDetection, folder, plan, streams=1, sample_height=64)


def open_recogniser(folder: Path, plan: Plan[OcrSettings], streams: int = 1) -> Any:
    """That many threads may call it at once."""
    model = _open(TextRecognition, folder, plan, streams, sample_height=48)
    stages = model.paddlex_predictor.pre_tfs
    stages["ReisizeNorm"] = _RoundedWidths(stages["ReisizeNorm"].rec_image_shape)
    return model


class _RoundedWidths(OCRReisizeNormImg):  # type: ignore[misc]
    """Few widths, since each takes time and memory to plan; but no padding of a word to 320 pixels."""

    def resize(self, img: Pixels) -> Any:
        height = self.rec_image_shape[1]
        width = img.shape[1] * height / img.shape[0]
        return self.resize_norm_img(img, next((step for step in WIDTHS if step >= width), width) / height)


def _open(module: Any, folder: Path, plan: Plan[OcrSettings], streams: int, sample_height: int) -> Any:
    logging.getLogger("paddlex").setLevel(logging.ERROR)
    config = yaml.load((folder / "inference.yml").read_bytes(), yaml.CSafeLoader)
    threads = plan.threads - streams + 1  # ONNX Runtime counts one caller among its threads
    options: dict[str, object] = {"intra_op_num_threads": threads, "log_severity_level": 3}
    if plan.device == "cuda":
        # The default search runs again for every new shape of input.
        options["provider_options"] = {"cudnn_conv_algo_search": "HEURISTIC"}
    model = module(
        model_name=config["Global"]["model_name"],
        model_dir=str(folder),
        engine="onnxruntime",
        device=f"gpu:{plan.gpu}" if plan.device == "cuda" else "cpu",
        engine_config=options,
    )
    predictor = model.paddlex_predictor
    if plan.device == "cuda":
        # ONNX Runtime carries on with the CPU when a CUDA library is missing.
        if "CUDAExecutionProvider" not in predictor.runner.session.get_providers():
            raise LoadError("ONNX Runtime could not start its CUDA provider")
        predictor.runner.session.disable_fallback()  # or one CUDA error would move it to the CPU for good
    elif fastest_precision(plan.settings.bf16) == "bf16":  # in f32, OpenVINO is the slower of the two
        graph = Graph(folder / "inference.onnx", plan.threads, "bf16", streams)
        if _disagreement(lambda x: predictor.runner([x]), graph, sample_height) < BF16_TOLERANCE:
            predictor.runner = lambda x: graph(*x)
    return model


def _disagreement(exact: Callable[[Any], Any], rounded: Callable[[Any], Any], height: int) -> float:
    """How far two runs of a net differ on a line of print. Not every net bears bf16."""
    line = np.full((height, 640), 255, np.uint8)
    origin = (12, height // 2 + 10)
    cv2.putText(
        line, "Quay 7 opens at 08:45, $12.90", origin, cv2.FONT_HERSHEY_DUPLEX, 1, (0,), 2, cv2.LINE_AA
    )
    batch = np.tile(line.astype(np.float32) / 127.5 - 1, (1, 3, 1, 1))
    expected = exact(batch)[0]
    return float(abs(rounded(batch)[0] - expected).sum() / expected.sum())

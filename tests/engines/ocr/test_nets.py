from pathlib import Path

import numpy as np
import pytest

from engines.graph import Graph
from engines.loading import Plan
from engines.ocr import nets
from engines.ocr.geometry import cut_out
from engines.ocr.paddle import PaddleReader
from engines.settings import OcrSettings
from scripts.quality.ocr_nets import lay_out
from scripts.quality.ocr_pages import render
from tests.support import store


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("nets"))


def on_cpu(folders, threads=1, **settings):
    return Plan(OcrSettings(**folders, **settings), "cpu", threads, store())


@pytest.mark.parametrize(
    ("open_net", "key"), [(nets.open_detector, "detector"), (nets.open_recogniser, "model")]
)
@pytest.mark.parametrize(("damage", "on_onnx_runtime"), [(1, False), (0.9, True), (np.nan, True)])
def test_a_net_leaves_onnx_runtime_only_if_its_output_stays(
    folders, monkeypatch, open_net, key, damage, on_onnx_runtime
):
    def graph(model, threads, *_):
        exact = Graph(model, threads, "f32")
        return lambda batch: [exact(batch)[0] * damage]

    monkeypatch.setattr(nets, "fastest_precision", lambda _: "bf16")
    monkeypatch.setattr(nets, "Graph", graph)
    runner = open_net(Path(folders[key]), on_cpu(folders)).paddlex_predictor.runner
    assert hasattr(runner, "session") == on_onnx_runtime


def test_bf16_can_be_switched_off(folders):
    detector = nets.open_detector(Path(folders["detector"]), on_cpu(folders, bf16=False))
    assert hasattr(detector.paddlex_predictor.runner, "session")


@pytest.fixture(scope="module")
def reader(folders):
    return PaddleReader(Path(folders["detector"]), Path(folders["model"]), on_cpu(folders, threads=2))


def test_lines_that_are_read_side_by_side_keep_their_order(reader):
    lines = ["Tea", "The ferry leaves at noon", "Gate nine", "Nothing is left in the basket today", "Yes sir"]
    page = np.asarray(render(lines))
    quads = sorted(reader.find_lines(page, lambda: None), key=lambda quad: quad[0, 1])
    assert [reading.text for reading in reader.read_lines([cut_out(page, quad) for quad in quads])] == lines


def test_detection_stops_at_a_checkpoint(reader):
    with pytest.raises(ZeroDivisionError):
        reader.find_lines(np.full((64, 64), 255, np.uint8), lambda: 1 / 0)

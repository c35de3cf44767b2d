from pathlib import Path

import numpy as np
import pytest

from engines.graph import Graph
from engines.ocr import nets
from scripts.quality.ocr_nets import lay_out


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return lay_out(tmp_path_factory.mktemp("nets"))


@pytest.mark.parametrize(
    ("open_net", "key"), [(nets.open_detector, "detector"), (nets.open_recogniser, "model")]
)
@pytest.mark.parametrize(("damage", "on_onnx_runtime"), [(1, False), (0.9, True), (np.nan, True)])
def test_a_net_leaves_onnx_runtime_only_if_its_output_stays(
    folders, monkeypatch, open_net, key, damage, on_onnx_runtime
):
    def graph(model, threads, _):
        exact = Graph(model, threads, "f32")
        return lambda batch: [exact(batch)[0] * damage]

    monkeypatch.setattr(nets, "fastest_precision", lambda: "bf16")
    monkeypatch.setattr(nets, "Graph", graph)
    runner = open_net(Path(folders[key]), "cpu", 1).paddlex_predictor.runner
    assert hasattr(runner, "session") == on_onnx_runtime

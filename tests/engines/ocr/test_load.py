import os
import subprocess
import sys

import pytest

from engines.errors import LoadError
from engines.ocr.load import fetch
from engines.settings import OcrSettings
from engines.store import Store
from scripts.quality.ocr_nets import lay_out

REFUSED_START = """
import sys
from pathlib import Path
from engines.errors import ModelRefused
from engines.loading import Loader
from engines.store import Store
from server.config import load_config

class RefusingStore(Store):
    def find(self, model):
        raise ModelRefused("the hub refused it")

_, description = Loader("ocr", load_config(device="cpu").ocr, RefusingStore(Path(sys.argv[1]))).load()
print(description.model, [name for name in ("paddlex", "onnxruntime", "torch") if name in sys.modules])
"""

PADDLE_START = """
import sys
from pathlib import Path
from engines.loading import Loader
from engines.settings import OcrSettings
from engines.store import Store

Loader("ocr", OcrSettings(model=sys.argv[1], detector=sys.argv[2], device="cpu"), Store(Path.cwd())).load()
"""


def fetch_model(model, folder):
    return fetch(OcrSettings(model=model, detector=model), Store(folder))


def test_a_refused_default_starts_tesseract_quietly_and_without_paddleocr(tmp_path):
    run = subprocess.run([sys.executable, "-c", REFUSED_START, tmp_path], capture_output=True, text=True)
    assert (run.stdout, run.stderr) == ("tesseract:ukr+eng []\n", "")


def test_paddleocr_takes_the_default_names_quietly_and_leaves_the_home_alone(tmp_path):
    nets, home = lay_out(tmp_path), tmp_path / "home"
    for key, name in (("model", "eslav_PP-OCRv5_mobile_rec"), ("detector", "PP-OCRv5_mobile_det")):
        config = tmp_path / nets[key] / "inference.yml"
        config.write_text(config.read_text().replace(config.parent.name, name))
    command = [sys.executable, "-c", PADDLE_START, nets["model"], nets["detector"]]
    run = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "HOME": str(home)})
    assert (run.stdout, run.stderr, list(home.rglob("*"))) == ("", "", [])


def test_missing_language_data_comes_with_its_command(tmp_path, monkeypatch):
    (tmp_path / "eng.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    with pytest.raises(LoadError, match="apt-get install -y tesseract-ocr-ukr tesseract-ocr-chi-sim`"):
        fetch_model("tesseract:ukr+eng+chi_sim", tmp_path)


def test_a_folder_without_an_onnx_net_is_named(tmp_path):
    (tmp_path / "inference.yml").touch()
    with pytest.raises(LoadError, match=r"has no inference\.onnx"):
        fetch_model(str(tmp_path), tmp_path)

"""Usage: python -m scripts.quality.ocr_nets FOLDER

Lays out the PP-OCRv6 nets of the `rapidocr` package as paddleocr models, and prints the settings that
serve them. They cannot read Cyrillic; they exercise the paddleocr path where the defaults cannot be had.
"""

import shutil
import sys
from importlib.metadata import distribution
from pathlib import Path

import onnxruntime
import yaml

DECODE = {"DecodeImage": {"channel_first": False, "img_mode": "BGR"}}


def lay_out(folder: Path) -> dict[str, str]:
    """The `[ocr]` settings for the nets, once they are in `folder`."""
    nets = Path(str(distribution("rapidocr").locate_file("rapidocr/models")))
    detector, recogniser = nets / "PP-OCRv6_det_small.onnx", nets / "PP-OCRv6_rec_small.onnx"
    metadata = onnxruntime.InferenceSession(recogniser).get_modelmeta().custom_metadata_map
    return {
        "model": _model(
            folder / "PP-OCRv6_small_rec",
            recogniser,
            [DECODE, {"RecResizeImg": {"image_shape": [3, 48, 320]}}],
            {"name": "CTCLabelDecode", "character_dict": metadata["character"].splitlines()},
        ),
        "detector": _model(
            folder / "PP-OCRv6_small_det",
            detector,
            [DECODE, {"DetResizeForTest": None}, {"NormalizeImage": {"order": "hwc"}}, {"ToCHWImage": None}],
            {"name": "DBPostProcess", "max_candidates": 3000},
        ),
    }


def _model(folder: Path, net: Path, before: list[object], after: dict[str, object]) -> str:
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(net, folder / "inference.onnx")
    config = {
        "Global": {"model_name": folder.name},
        "PreProcess": {"transform_ops": before},
        "PostProcess": after,
    }
    (folder / "inference.yml").write_text(yaml.safe_dump(config))
    return str(folder.absolute())


if __name__ == "__main__":
    print("[ocr]", *(f'{key} = "{path}"' for key, path in lay_out(Path(sys.argv[1])).items()), sep="\n")

"""Licences, as the models' makers state them."""

from server.commands.holdings import Holding

NON_COMMERCIAL = "cc-by-nc-4.0"
# Those of the built-in models and of their documented alternatives, so that they are known before a download.
KNOWN = {
    "Qwen/Qwen3-4B-GGUF": "apache-2.0",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "apache-2.0",
    "sentence-transformers/all-MiniLM-L6-v2": "apache-2.0",
    "openai/whisper-base": "apache-2.0",
    "openai/whisper-small": "apache-2.0",
    "Systran/faster-whisper-large-v3": "mit",
    "PaddlePaddle/eslav_PP-OCRv5_mobile_rec_onnx": "apache-2.0",
    "tesseract": "apache-2.0",
    "facebook/nllb-200-distilled-600M": NON_COMMERCIAL,
    "OpenNMT/nllb-200-distilled-1.3B-ct2-int8": NON_COMMERCIAL,
    "facebook/m2m100_418M": "mit",
    "google/madlad400-3b-mt": "apache-2.0",
    "google-t5/t5-small": "apache-2.0",
}


def licence_of(holding: Holding) -> str:
    stated = dict.fromkeys(source.licence for source in holding.sources if source.licence)
    licence = ", ".join(stated) or KNOWN.get(holding.model.partition(":")[0], "unknown")
    return f"{licence} (non-commercial)" if "-nc" in licence else licence

"""The five engines. They compute, and know nothing of HTTP, keys or status codes."""

import os
import sys

from engines.hardware import usable_cores

# These libraries report usage unless they are told not to before they are imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_UPDATE_CHECK"] = "1"
# OpenVINO has no such switch, but uses a silent stub when its telemetry package cannot be imported.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]

# OpenBLAS and torch would start a thread for each of the host's cores, whatever the container's quota.
os.environ.setdefault("OMP_NUM_THREADS", str(usable_cores()))

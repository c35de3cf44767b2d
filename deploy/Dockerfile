# No image has been built from this file yet. From the checkout:
#
#   docker build -f deploy/Dockerfile -t quintet .
#   docker build -f deploy/Dockerfile -t quintet:cuda --build-arg DEVICE=cuda .

ARG DEVICE=cpu

FROM debian:12-slim AS tools-cpu
FROM debian:12-slim AS base-cpu
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS tools-cuda
FROM nvidia/cuda:13.0.1-runtime-ubuntu24.04 AS base-cuda

FROM tools-${DEVICE} AS tools
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates g++ make python3-dev python3-venv
RUN python3 -m venv /opt/quintet
ENV PATH=/opt/quintet/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /source
COPY pyproject.toml README.md ./
COPY engines engines
COPY server server
# An image travels, so llama.cpp is built for any x86-64 with AVX2. With ON it is built for this machine.
# ON is for CPU images only: a CUDA build would target the GPUs that it sees, and `docker build` shows none.
ARG NATIVE=OFF
ENV CMAKE_ARGS="-DLLAVA_BUILD=OFF -DGGML_NATIVE=${NATIVE}"

FROM tools AS installed-cpu
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch==2.13.0+cpu \
    && pip install .

FROM tools AS installed-cuda
# faster-whisper asks for onnxruntime by name, and that writes the same files as onnxruntime-gpu.
RUN CMAKE_ARGS="$CMAKE_ARGS -DGGML_CUDA=ON" pip install ".[cuda]" \
    && pip uninstall --yes onnxruntime \
    && pip install --force-reinstall --no-deps "$(pip freeze | grep ^onnxruntime-gpu==)"

FROM installed-${DEVICE} AS installed

FROM base-${DEVICE}
RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    ca-certificates python3 libgl1 libglib2.0-0 libgomp1 tesseract-ocr-eng tesseract-ocr-osd tesseract-ocr-ukr \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /data quintet
COPY --from=installed /opt/quintet /opt/quintet
ENV PATH=/opt/quintet/bin:$PATH QUINTET_HOME=/data
USER quintet
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python3", "-c", "from urllib.request import urlopen; urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["quintet"]
CMD ["serve", "--host", "0.0.0.0"]

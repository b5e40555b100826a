# One image for each service:
#   docker build --target gateway|video|audio|fusion|alerts|cameras|recordings .
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS python
# Debian removes old package versions from its archive, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates python3 \
    && rm -rf /var/lib/apt/lists/*

FROM python AS builder
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends python3-venv \
    && rm -rf /var/lib/apt/lists/*
ENV PATH=/opt/pip/bin:$PATH PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
# pip is installed in a separate virtual environment, so that it is not copied into the images.
RUN python3 -m venv --without-pip /opt/venv && python3 -m venv /opt/pip
RUN pip install pip==26.3.1
WORKDIR /source
COPY pyproject.toml constraints.txt ./

FROM builder AS upstander
COPY . .
RUN pip --python /opt/venv/bin/python install --no-deps --prefix /upstander .

FROM builder AS gateway-packages
RUN pip --python /opt/venv/bin/python install --constraint constraints.txt --group gateway

FROM builder AS fusion-packages
RUN pip --python /opt/venv/bin/python install --constraint constraints.txt --group fusion

FROM builder AS alerts-packages
RUN pip --python /opt/venv/bin/python install --constraint constraints.txt --group alerts

FROM builder AS cameras-packages
RUN pip --python /opt/venv/bin/python install --constraint constraints.txt --group cameras

FROM builder AS recordings-packages
RUN pip --python /opt/venv/bin/python install --constraint constraints.txt --group recordings

FROM builder AS detectors-packages
# The URL of a package index with CPU-only builds. If it is empty, torch also installs CUDA.
ARG TORCH_INDEX_URL=""
RUN if [ -n "$TORCH_INDEX_URL" ]; then \
        pip --python /opt/venv/bin/python install --constraint constraints.txt --no-deps \
            --index-url "$TORCH_INDEX_URL" torch torchaudio; \
    fi \
    && pip --python /opt/venv/bin/python install --constraint constraints.txt --group detectors

FROM python AS service
# A new named volume inherits the owner of its mount point in the image.
RUN useradd --uid 10001 --user-group --no-create-home --home-dir /tmp upstander \
    && install -d -o upstander -g upstander /data /models /secrets
ENV PATH=/opt/venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    HF_HOME=/models/hub \
    UPSTANDER_CACHE_DIR=/models/converted \
    UPSTANDER_DATA_DIR=/data \
    UPSTANDER_HOST=0.0.0.0 \
    UPSTANDER_LOG_FORMAT=json \
    UPSTANDER_PROBE_PORT=8000
COPY deploy/healthcheck.py /opt/healthcheck.py
USER 10001:10001
EXPOSE 8000
# The start period allows for downloading the models on the first start.
HEALTHCHECK --interval=10s --start-period=30m CMD ["python", "/opt/healthcheck.py", "/readyz"]

FROM service AS detectors
COPY --from=detectors-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv

FROM detectors AS video
CMD ["python", "-m", "upstander_video"]

FROM detectors AS audio
CMD ["python", "-m", "upstander_audio"]

FROM service AS fusion
COPY --from=fusion-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv
CMD ["python", "-m", "upstander_fusion"]

FROM service AS alerts
COPY --from=alerts-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv
CMD ["python", "-m", "upstander_alerts"]

FROM service AS cameras
COPY --from=cameras-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv
CMD ["python", "-m", "upstander_cameras"]

FROM service AS recordings
COPY --from=recordings-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv
CMD ["python", "-m", "upstander_recordings"]

FROM service AS gateway
COPY --from=gateway-packages /opt/venv /opt/venv
COPY --from=upstander /upstander /opt/venv
COPY deploy/make_secrets.py /opt/make_secrets.py
# Not /readyz, which fails while any worker is down: the gateway can still queue uploads then.
HEALTHCHECK --interval=10s --start-period=1m CMD ["python", "/opt/healthcheck.py", "/healthz"]
CMD ["python", "-m", "upstander_gateway"]

# Runs the video model on an NVIDIA GPU. The host needs the NVIDIA Container Toolkit.
services:
  video:
    build:
      args:
        TORCH_INDEX_URL: ""
    environment:
      UPSTANDER_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }

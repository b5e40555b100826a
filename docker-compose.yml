# docs/compose.md describes this file and its two override files.
name: upstander

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local # This driver rotates logs, unlike the default one.

x-environment: &environment
  UPSTANDER_CONFIG: /secrets/upstander.toml
  UPSTANDER_HOST: 0.0.0.0
  UPSTANDER_PORT: 8000

x-service: &service
  <<: *hardened
  restart: unless-stopped
  stop_grace_period: 30s
  tmpfs: [/tmp]
  env_file:
    - { path: .env, required: false }
  environment: *environment
  networks: [inside, outside]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-gateway-image: &gateway-image
  build: { context: ., target: gateway }

services:
  gateway:
    <<: [*service, *gateway-image]
    environment:
      <<: *environment
      # Uploads are spooled on the volume, because /tmp is a tmpfs.
      TMPDIR: /data
    ports: ["127.0.0.1:${UPSTANDER_PORT:-8000}:8000"]
    volumes: ["secrets:/secrets:ro", "clips:/data"]

  video:
    <<: *service
    build:
      context: .
      target: video
      args: &torch
        TORCH_INDEX_URL: ${TORCH_INDEX_URL:-}
    volumes: ["secrets:/secrets:ro", "clips:/data", "models:/models"]

  audio:
    <<: *service
    build: { context: ., target: audio, args: *torch }
    volumes: ["secrets:/secrets:ro", "clips:/data", "models:/models"]

  fusion:
    <<: *service
    build: { context: ., target: fusion }
    networks: [inside]
    volumes: ["secrets:/secrets:ro", "clips:/data"]

  alerts:
    <<: *service
    build: { context: ., target: alerts }
    volumes: ["secrets:/secrets:ro"]

  cameras:
    <<: *service
    build: { context: ., target: cameras }
    volumes: ["secrets:/secrets:ro", "clips:/data"]

  # Clips are assembled in /tmp, a tmpfs, so that a crash leaves no footage outside retention.
  recordings:
    <<: *service
    build: { context: ., target: recordings }
    volumes: ["secrets:/secrets:ro", "clips:/data"]

  secrets:
    <<: [*hardened, *gateway-image]
    command: [python, /opt/make_secrets.py, /secrets]
    healthcheck: { disable: true }
    network_mode: none
    volumes: ["secrets:/secrets"]

  migrate:
    <<: [*service, *gateway-image]
    command: [upstander, migrate]
    restart: "no"
    healthcheck: { disable: true }
    networks: [inside]
    volumes: ["secrets:/secrets:ro"]
    depends_on:
      postgres: { condition: service_healthy }

  postgres:
    <<: *hardened
    image: postgres:17-bookworm
    user: postgres
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: upstander
      POSTGRES_PASSWORD_FILE: /secrets/postgres-password
    healthcheck:
      # Use TCP: the temporary server that initialises the database listens only on a Unix socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=upstander]
      interval: 5s
      start_period: 1m
    networks: [inside]
    tmpfs: [/tmp, "/var/run/postgresql:mode=1777"]
    volumes: ["secrets:/secrets:ro", "database:/var/lib/postgresql/data"]
    depends_on:
      secrets: { condition: service_completed_successfully }

  redis:
    <<: *hardened
    image: redis:7.2-bookworm
    user: redis
    restart: unless-stopped
    # Persistence is off, because Redis carries only wake-up messages.
    command: [redis-server, /secrets/redis.conf, --save, "", --maxmemory-policy, noeviction]
    healthcheck:
      test:
        - CMD-SHELL
        - REDISCLI_AUTH=$$(cat /secrets/redis-password) redis-cli ping | grep -q PONG
      interval: 5s
    networks: [inside]
    tmpfs: [/data]
    volumes: ["secrets:/secrets:ro"]
    depends_on:
      secrets: { condition: service_completed_successfully }

networks:
  inside: { internal: true }
  outside:

volumes:
  clips:
  database:
  models:
  secrets:

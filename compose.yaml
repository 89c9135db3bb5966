# Put POSTGRES_PASSWORD, REDIS_PASSWORD, ENRICH_FLOWER_AUTH, the vendors' keys and other settings in .env.
# The two passwords go into URLs, so keep them to letters and digits.
name: enrich

x-process: &process
  build: .
  init: true
  restart: unless-stopped
  # Long enough to collect the paid calls in flight.
  stop_grace_period: 90s
  env_file: .env
  environment:
    ENRICH_DATABASE_URL: postgresql://enrich:${POSTGRES_PASSWORD:?set it in .env}@postgres/enrich
    ENRICH_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@valkey/0
    ENRICH_FLOWER_AUTH: ${ENRICH_FLOWER_AUTH:?set it in .env, as user:password}
    ENRICH_MEDIA_URL: ${ENRICH_MEDIA_URL:-/data/media}
    ENRICH_HOST: 0.0.0.0
    ENRICH_PORT: 8400
    ENRICH_FLOWER_PORT: 8401
  volumes:
    - data:/data
  depends_on:
    release:
      condition: service_completed_successfully

services:
  release:
    <<: *process
    command: release
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
      valkey:
        condition: service_healthy
  web:
    <<: *process
    command: web
    ports:
      - 127.0.0.1:8400:8400
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8400/healthz')"]
  worker:
    <<: *process
    command: worker
  beat:
    <<: *process
    command: beat
  events:
    <<: *process
    command: events
  flower:
    <<: *process
    command: flower
    ports:
      - 127.0.0.1:8401:8401

  postgres:
    image: pgvector/pgvector:pg18-trixie
    restart: unless-stopped
    # Statements and error details hold personal data.
    command: -c max_connections=300 -c jit=off -c log_min_error_statement=panic -c log_error_verbosity=terse
    shm_size: 256m
    environment:
      POSTGRES_USER: enrich
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, enrich]
      interval: 2s
      retries: 30
  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    # Queued events and callers' messages exist only here until a worker accepts them.
    command: >-
      valkey-server --requirepass ${REDIS_PASSWORD} --maxmemory-policy noeviction
      --save "" --appendonly yes --auto-aof-rewrite-min-size 1mb
    volumes:
      - valkey:/data
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
  valkey:

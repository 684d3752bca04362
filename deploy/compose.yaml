# Put PRIMER_SECRET_KEY and POSTGRES_PASSWORD in deploy/.env, then: docker compose -f deploy/compose.yaml up
# Every other setting in that file reaches the server and the workers too. It needs Compose 2.24 or later.
name: primer

x-primer: &primer
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  # It reaps the processes that MCP servers and commands leave.
  init: true
  env_file:
    - { path: .env, required: false }
  environment:
    PRIMER_DATA_DIR: /data
    PRIMER_DATABASE_URL: ${PRIMER_DATABASE_URL:-postgres://primer:${POSTGRES_PASSWORD}@postgres/primer}
    PRIMER_REDIS_URL: ${PRIMER_REDIS_URL:-redis://redis}
    PRIMER_SECRET_KEY: ${PRIMER_SECRET_KEY:?Choose 50 random characters}
    PRIMER_PUBLIC_URL: ${PRIMER_PUBLIC_URL:-http://127.0.0.1:8000}
    # A proxy on the host arrives from the gateway of a network in Docker's own ranges.
    PRIMER_TRUSTED_PROXIES: ${PRIMER_TRUSTED_PROXIES:-172.16.0.0/12,192.168.0.0/16}
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *primer
    ports:
      # Before you open it to other machines, narrow PRIMER_TRUSTED_PROXIES to your proxy, or set it to none.
      - 127.0.0.1:8000:8000
    healthcheck:
      # Past any HTTP_PROXY that .env sets.
      test: [CMD, env, no_proxy=127.0.0.1, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *primer
    command: [worker]
    deploy: { replicas: 2 }
    # Longer than PRIMER_DRAIN_SECONDS.
    stop_grace_period: 40s
    # For workspace__exec. docs/deploying.md says what this gives up.
    # security_opt: [seccomp=unconfined, apparmor=unconfined, systempaths=unconfined]

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: primer
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, primer]
      interval: 2s
      retries: 30

  redis:
    image: redis:7
    restart: unless-stopped
    # It holds nothing that the database does not.
    command: [redis-server, --save, ""]

volumes:
  data:
  postgres:

# Put PRIMER_SECRET_KEY and POSTGRES_PASSWORD in deploy/.env, then: docker compose -f deploy/compose.yaml up
name: primer

x-primer: &primer
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  # It reaps the processes that MCP servers and commands leave.
  init: true
  environment:
    PRIMER_DATABASE_URL: postgres://primer:${POSTGRES_PASSWORD:?Choose a password of letters and digits}@postgres/primer
    PRIMER_REDIS_URL: redis://redis
    PRIMER_SECRET_KEY: ${PRIMER_SECRET_KEY:?Choose 50 random characters}
    PRIMER_PUBLIC_URL: ${PRIMER_PUBLIC_URL:-http://127.0.0.1:8000}
  volumes:
    - data:/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  web:
    <<: *primer
    ports:
      - 127.0.0.1:8000:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]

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
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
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

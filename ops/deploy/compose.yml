# A scaled-out node with Orthanc as its PACS. Every port is published on loopback alone.
# It needs a .env file and a certificate for the console: see docs/deployment.md.
name: sononode

x-node: &node
  image: sononode
  build: { context: ../.., dockerfile: ops/deploy/Dockerfile }
  restart: unless-stopped
  init: true
  stop_grace_period: 45s
  environment:
    SONONODE_CONFIG: /etc/sononode/sononode.toml
    SONONODE_DATABASE_URL: postgresql://sononode:${POSTGRES_PASSWORD:?set it in .env}@postgres/sononode
    SONONODE_BROKER_URL: redis://redis:6379/0
  volumes:
    - data:/var/lib/sononode
    - checkpoints:/var/lib/sononode-checkpoints
    - ./compose.toml:/etc/sononode/sononode.toml:ro
    - ./tls:/etc/sononode/tls:ro
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_started }

services:
  listener:
    <<: *node
    hostname: listener
    command: listen
    ports: ["127.0.0.1:11112:11112"]

  worker:
    <<: *node
    hostname: worker
    command: worker --duty report --duty deliver

  cpu-worker:
    <<: *node
    profiles: [cpu]
    hostname: cpu-worker
    command: worker --duty analyse

  gpu-worker:
    <<: *node
    profiles: [gpu]
    hostname: gpu-worker
    command: worker --duty analyse
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  console:
    <<: *node
    hostname: console
    command: console
    ports: ["127.0.0.1:8080:8080"]

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: sononode
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host localhost --username sononode
      interval: 5s
      retries: 20

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""] # it holds nothing that the database doesn't

  orthanc:
    image: orthancteam/orthanc
    restart: unless-stopped
    environment:
      ORTHANC__DICOM_AET: PACS
      ORTHANC__DICOM_MODALITIES: '{"sononode": ["SONONODE", "listener", 11112]}'
      ORTHANC__AUTHENTICATION_ENABLED: "true"
      ORTHANC__REGISTERED_USERS: '{"admin": "${ORTHANC_PASSWORD:?set it in .env}"}'
    volumes: ["orthanc:/var/lib/orthanc/db"]
    ports: ["127.0.0.1:4242:4242", "127.0.0.1:8042:8042"]

volumes:
  data:
  checkpoints:
  postgres:
  orthanc:

# Surefoot for a whole lab. See docs/operations.md.
#
#   (umask 077; for name in POSTGRES_PASSWORD RAY_AUTH_TOKEN; do echo "$name=$(openssl rand -hex 32)"; done > .env)
#   docker compose up --build --detach

name: surefoot

x-image: &image
  image: surefoot:local
  pull_policy: never  # it is built here; a registry's image of this name would be a stranger's
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ray-token: &ray-token
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?put a random RAY_AUTH_TOKEN in .env, as shown at the top of docker-compose.yml}

x-database: &database
  SUREFOOT_DB: postgresql://surefoot@database/surefoot
  PGPASSWORD: &password ${POSTGRES_PASSWORD:?put a random POSTGRES_PASSWORD in .env, as shown at the top of docker-compose.yml}

x-checks: &checks
  interval: 10s
  timeout: 5s
  start_period: 60s

x-ray-node: &ray-node
  <<: *image
  environment: *ray-token
  networks: [internal]
  shm_size: 512mb
  restart: unless-stopped

services:
  database:
    image: postgres:17
    environment:
      POSTGRES_USER: surefoot
      POSTGRES_PASSWORD: *password
    volumes: ["results:/var/lib/postgresql/data"]
    networks: [internal]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, surefoot]

  ray-head:
    <<: *ray-node
    command: [surefoot, node, --head, "ray-head:6379", --cpus, "0"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import socket; socket.create_connection(('ray-head', 6379), 3)"]

  ray-worker:
    <<: *ray-node
    command: [surefoot, node, "ray-head:6379", --cpus, "2"]
    deploy:
      replicas: 2
    depends_on:
      ray-head: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "grep -qs ^raylet /proc/*/comm"]

  # It does not wait for Ray: suggestions go on without it.
  service:
    <<: *image
    build: .
    command: [surefoot, serve, --host, 0.0.0.0, --ray, "ray-head:6379", --metrics-port, "7743"]
    environment:
      <<: [*database, *ray-token]
    volumes: ["identity:/data"]
    networks: [internal, robots]
    ports: ["7741:7741", "7742:7742"]
    shm_size: 512mb
    restart: unless-stopped
    stop_grace_period: 20s
    depends_on:
      database: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import http.client as h; c = h.HTTPConnection('127.0.0.1:7743'); c.request('GET', '/health'); assert c.getresponse().status == 200"]

  # The walker gets what a real robot gets: one credentials file, and no way to the database.
  walker-token:
    <<: *image
    profiles: [walker]
    command: [surefoot, token, create, walker, --replace, --address, "service:7741", --output, /credentials/walker.json]
    environment: *database
    volumes: ["identity:/data", "credentials:/credentials"]
    networks: [internal]
    depends_on:
      service: {condition: service_healthy}

  walker:
    <<: *image
    profiles: [walker]
    command: [surefoot, demo, --credentials, /credentials/walker.json]
    volumes: ["credentials:/credentials:ro"]
    networks: [robots]
    depends_on:
      walker-token: {condition: service_completed_successfully}

networks:
  internal: {internal: true}
  robots: {}

volumes:
  results: {}
  identity: {}  # the server's certificate and key
  credentials: {}

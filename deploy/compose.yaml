# Two replicas on ports 8765 and 8766 of this machine. Put a proxy with TLS in front of them.
services:
  database:
    image: pgvector/pgvector:pg17
    environment:
      POSTGRES_USER: memkb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memkb]
      interval: 2s
      retries: 30
  memkb:
    build: {context: .., dockerfile: deploy/Dockerfile}
    deploy: {replicas: 2}
    restart: unless-stopped
    depends_on:
      database: {condition: service_healthy}
    environment:
      MEMKB_REMOTE: ${MEMKB_REMOTE:?the URL of the base, with the right to push}
      MEMKB_TOKEN: ${MEMKB_TOKEN:?choose a token}
      MEMKB_DATABASE_URL: postgresql://memkb@database/memkb
      PGPASSWORD: ${POSTGRES_PASSWORD}
    ports: ["127.0.0.1:8765-8766:8765"]
volumes:
  database:

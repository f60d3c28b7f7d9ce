FROM python:3.12-slim
RUN apt-get update && apt-get install --yes --no-install-recommends git openssh-client gh tini \
    && rm -rf /var/lib/apt/lists/* && useradd --create-home memkb
COPY pyproject.toml README.md LICENSE /src/
COPY bin /src/bin
COPY memkb /src/memkb
RUN pip install --no-cache-dir '/src[postgres]'
USER memkb
WORKDIR /home/memkb
EXPOSE 8765
HEALTHCHECK CMD ["python", "-c", "import urllib.request as u; u.urlopen('http://127.0.0.1:8765/health')"]
ENTRYPOINT ["tini", "--"]
CMD ["sh", "-c", "{ [ -d base ] || git clone --quiet \"$MEMKB_REMOTE\" base; } && exec memkb --kb base serve --host 0.0.0.0"]

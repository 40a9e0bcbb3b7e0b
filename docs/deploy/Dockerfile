# From the top of a clone: docker build -f docs/deploy/Dockerfile -t patchroom .
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY pyproject.toml README.md ./
COPY agents agents
COPY bot bot
COPY config config
COPY storage storage
RUN python -m venv /opt/patchroom && /opt/patchroom/bin/pip install --no-cache-dir '.[temporal]'

FROM python:3.11-slim-bookworm
# Gates use the image's toolchains. Add those of your projects, such as nodejs npm build-essential.
ARG TOOLCHAINS="make"
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap git openssh-client tini $TOOLCHAINS \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 patchroom \
    && useradd --uid 10001 --gid 10001 --create-home --home-dir /data patchroom
COPY --from=build /opt/patchroom /opt/patchroom
ENV PATH=/opt/patchroom/bin:$PATH PATCHROOM_HOME=/data/home
USER 10001:10001
VOLUME /data
ENTRYPOINT ["tini", "--"]
CMD ["patchroom", "up"]

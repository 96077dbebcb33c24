FROM python:3.11-slim AS build
WORKDIR /source
COPY . .
ARG EXTRAS=postgresql
RUN python -m venv /opt/hauberk \
    && /opt/hauberk/bin/pip install --no-cache-dir --constraint constraints.txt ".[$EXTRAS]"

FROM python:3.11-slim
# WordNet lets hardening reports include the synonym attack.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends wordnet-base wordnet-sense-index \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 10025 hauberk \
    && install -d -o hauberk -m 700 /var/lib/hauberk
COPY --from=build /opt/hauberk /opt/hauberk
ENV PATH=/opt/hauberk/bin:$PATH HAUBERK_STATE=/var/lib/hauberk
USER 10025
VOLUME /var/lib/hauberk
EXPOSE 10025 8025
HEALTHCHECK --start-period=20s CMD ["python", "-c", \
    "from urllib.request import *; build_opener(ProxyHandler({})).open('http://127.0.0.1:8025/healthz', timeout=5)"]
ENTRYPOINT ["hauberk"]
# Off loopback, Hauberk starts only with a config that says whose mail it accepts.
CMD ["serve", "--config", "/etc/hauberk/hauberk.toml", "--listen", "0.0.0.0:10025", "--http", "0.0.0.0:8025"]

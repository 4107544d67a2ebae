# Build from the repository's root: docker build -f deploy/Dockerfile -t allkin .
FROM python:3.12-slim AS build
COPY --from=ghcr.io/astral-sh/uv:0.14.0 /uv /usr/local/bin/
ENV UV_PROJECT_ENVIRONMENT=/opt/allkin UV_COMPILE_BYTECODE=1
COPY . /src
WORKDIR /src
RUN uv sync --frozen --no-editable

FROM python:3.12-slim
COPY --from=build /opt/allkin /opt/allkin
COPY deploy/as-owner.sh /opt/allkin/bin/as-owner
# Open to any user id, since compose runs as the owner of the checkout.
RUN mkdir -p -m 1777 /cache /keys /project
ENV PATH=/opt/allkin/bin:$PATH XDG_CACHE_HOME=/cache
USER 10001:10001
ENTRYPOINT ["as-owner", "allkin"]
CMD ["--help"]

# Any image with Python 3.11 or later, and its venv module, will do.
ARG BASE_IMAGE=python:3.11-slim

FROM ${BASE_IMAGE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
WORKDIR /source
# The dependencies come first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt ./
RUN python3 -m venv /opt/classmetrics \
    && /opt/classmetrics/bin/pip install --only-binary :all: --no-deps --requirement runtime.txt
COPY pyproject.toml README.md ./
COPY service service
RUN /opt/classmetrics/bin/pip install --no-deps . \
    && /opt/classmetrics/bin/pip check \
    && /opt/classmetrics/bin/pip uninstall --yes pip setuptools

FROM ${BASE_IMAGE}
COPY --from=build /opt/classmetrics /opt/classmetrics
ENV PATH=/opt/classmetrics/bin:$PATH CLASSMETRICS_HOST=0.0.0.0 CLASSMETRICS_PORT=8000
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['CLASSMETRICS_PORT']), timeout=4); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["classmetrics"]
CMD ["serve"]

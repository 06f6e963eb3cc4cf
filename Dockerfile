# docker build -t openlore .
# docker run -p 2222:2222 -p 8080:8080 -v ./docs:/docs:ro -v openlore:/data openlore

FROM python:3.13-slim AS build
WORKDIR /src
COPY setup.py setup.cfg pyproject.toml README.md LICENSE ./
COPY twisted twisted
COPY openlore openlore
RUN python -m venv /opt/openlore && /opt/openlore/bin/pip install --no-cache-dir ".[postgres]"

FROM python:3.13-slim
RUN useradd --uid 10001 --user-group --create-home --home-dir /data openlore && mkdir /docs
COPY --from=build /opt/openlore /opt/openlore
ENV PATH=/opt/openlore/bin:$PATH
USER 10001:10001
# The host key, the state and the indexes are kept here, and openlore.yml is read from here.
WORKDIR /data
VOLUME /data
EXPOSE 2222 8080
# The check is given the server's own arguments, so that it finds its port and knows of TLS.
HEALTHCHECK CMD sed -zE '0,/(^|\/)openlore$/d; /^serve$/d' /proc/1/cmdline | xargs -0 openlore health
ENTRYPOINT ["openlore"]
CMD ["serve", "--host=0.0.0.0", "/docs"]

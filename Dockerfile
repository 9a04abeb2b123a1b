# Both bases must be of one Debian release, since the program uses the C library.
ARG BUILD_IMAGE=rust:1.95-bookworm
ARG RUN_IMAGE=debian:bookworm-slim

FROM ${BUILD_IMAGE} AS build
ARG PROFILE=release
ARG FEATURES=hdfs,kafka
WORKDIR /src
COPY . .
RUN make -f packaging/packaging.mk install DESTDIR=/out PROFILE="$PROFILE" FEATURES="$FEATURES" \
    && strip /out/usr/local/bin/millrace

# Not an empty base: exec sources and flume-env.sh need a shell, tail and grep.
FROM ${RUN_IMAGE}
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-log-init --home-dir /var/lib/millrace --no-create-home millrace \
    && install -d /etc/millrace \
    && install -d -o millrace -g root -m 770 /var/lib/millrace
COPY --from=build /out/usr/local/bin/ /usr/local/bin/
ENV HOME=/var/lib/millrace \
    MILLRACE_STATE_DIR=/var/lib/millrace/state \
    FLUME_CONF_DIR=/etc/millrace \
    FLUME_CONF_FILE=/etc/millrace/flume.conf
USER 10001
WORKDIR /var/lib/millrace
VOLUME /var/lib/millrace
EXPOSE 41414
HEALTHCHECK --interval=15s --timeout=10s --start-period=15s CMD ["millrace", "health"]
# tini passes signals on, and reaps what the commands of exec sources leave behind.
ENTRYPOINT ["tini", "--", "millrace", "-Dflume.monitoring.type=http"]
CMD ["agent", "-Dflume.root.logger=INFO,console"]

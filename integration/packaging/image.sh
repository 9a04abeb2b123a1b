# shellcheck shell=bash disable=SC2154
# Part of run.sh: builds the real Dockerfile on bases that are made here, and runs the image as an
# engine would. It needs neither a registry nor an engine.

export BUILDAH_ISOLATION=chroot BUILDAH_FORMAT=docker
base=localhost/millrace-test-base image=localhost/millrace-test
toolchain=$(rustc --print sysroot) cargo_home=${CARGO_HOME:-$HOME/.cargo}

make_bases() {
    debootstrap --variant=minbase bookworm "$work/debian" >"$work/log"
    rm -rf "$work"/debian/var/cache/apt/archives/*.deb "$work"/debian/var/lib/apt/lists/* "$work"/debian/usr/share/{doc,info,locale,man}/*
    container=$(buildah from scratch)
    buildah add --quiet "$container" "$work/debian" /
    buildah config --env PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$container"
    buildah commit --quiet "$container" "$base-run"
    buildah run "$container" sh -c 'apt-get update && apt-get install --yes --no-install-recommends gcc libc6-dev make perl' >"$work/log"
    buildah commit --quiet --rm "$container" "$base-tools"
    container=''
}

# This host's Rust, crates and target folder are lent to the build.
build_image() {
    (cd "$top" && cargo fetch --locked --quiet)
    mkdir -p "$CARGO_TARGET_DIR"
    container=$(buildah from --pull-never "$base-tools")
    buildah config --env "PATH=$toolchain/bin:/usr/bin:/bin" --env "CARGO_HOME=$cargo_home" --env CARGO_NET_OFFLINE=true \
        --env "CARGO_TARGET_DIR=$CARGO_TARGET_DIR" --env "CARGO_PROFILE_DEV_DEBUG=${CARGO_PROFILE_DEV_DEBUG:-line-tables-only}" "$container"
    buildah commit --quiet --rm "$container" "$base-build"
    container=''
    buildah build --pull-never --tag "$image" --build-arg "BUILD_IMAGE=$base-build" --build-arg "RUN_IMAGE=$base-run" \
        --build-arg "PROFILE=$PROFILE" --build-arg "FEATURES=$FEATURES" --volume "$toolchain:$toolchain:ro" \
        --volume "$cargo_home:$cargo_home" --volume "$CARGO_TARGET_DIR:$CARGO_TARGET_DIR" "$top"
}

setting() { buildah inspect --type image --format "{{range .Docker.Config.$1}}{{println .}}{{end}}" "$image"; }

inside() {
    buildah run --volume "$work/conf:/conf:ro" --volume "$example/logs:/var/log/app:ro" \
        --env "ES_URL=$ES_URL" --env "INDEX=$INDEX" --env FLUME_AGENT_NAME=a1 --env FLUME_CONF_DIR=/conf \
        --env FLUME_CONF_FILE=/conf/job.conf "$container" -- "$@"
}

run_image() {
    new_index
    install -d -m 755 "$work/conf"
    { cat "$example/flume.conf"; echo "other.sources = x"; } >"$work/conf/job.conf"
    cat >"$work/conf/flume-env.sh" <<SCRIPT
JAVA_OPTS="-Dflume.monitoring.bind=127.0.0.1 -Dflume.monitoring.port=$((20000 + RANDOM % 12000))"
SCRIPT
    cp "$here/expected.ndjson" "$work/conf/"
    chmod 644 "$work"/conf/*
    container=$(buildah from --pull-never "$image")
    local start check
    mapfile -t start < <(setting Entrypoint | grep .; setting Cmd | grep .)
    mapfile -t check < <(setting Healthcheck.Test | grep . | tail -n +2)
    if inside "${check[@]}" 2>"$work/last"; then fail "the health check passes with no agent"; fi

    # shellcheck disable=SC2016
    inside sh -c 'echo "pid $$"; exec "$@"' - "${start[@]}" >"$work/log" 2>&1 &
    local runner=$!
    eventually grep '^pid ' "$work/log"
    agent=$(cut -d ' ' -f 2 "$work/last")
    expect_documents /conf/expected.ndjson inside millrace
    eventually inside "${check[@]}"
    [[ $(stat -c %u "/proc/$agent") == 10001 ]] || fail "wrong user"
    inside test -d /var/lib/millrace/state/sources || fail "no state in the volume"
    kill "$agent"
    wait "$runner" || fail "the container ended with status $?"
    agent=''
    grep -q stopping "$work/log" || fail "the signal did not reach the agent"
}

buildah inspect --type image "$base-tools" >/dev/null 2>&1 || make_bases
build_image
run_image

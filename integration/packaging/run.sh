#!/usr/bin/env bash
# Runs the compose example's job from each kind of package, outside the checkout.
#
#   integration/opensearch.sh with integration/packaging/run.sh [install] [tarball] [git] [image]
#
# PROFILE and FEATURES are as for `make install`. `git` installs what is committed. `image` needs root.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
top=$(cd "$here/../.." && pwd)
example=$top/packaging/compose
export PROFILE=${PROFILE:-release} FEATURES=${FEATURES-hdfs,kafka} TZ=UTC
# The trials share what they compile.
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$top/target}

work=$(mktemp -d)
agent='' container=''
clean_up() {
    [[ -z $agent ]] || kill -KILL "$agent" 2>/dev/null || true
    [[ -z $container ]] || buildah rm "$container" >/dev/null
    rm -rf "$work"
}
trap clean_up EXIT
cd "$work"

fail() {
    echo "FAILED: $*" >&2
    tail -n 20 "$work/last" "$work/log" >&2 || true
    exit 1
}

skip() {
    echo "SKIPPED: $*" >&2
    [[ ${CI:-} != true ]]
}

eventually() {
    local deadline=$((SECONDS + 90))
    until "$@" >"$work/last" 2>&1; do
        ((SECONDS < deadline)) || fail "$*"
        sleep 0.5
    done
}

new_index() { export INDEX=millrace-test-package-$RANDOM$RANDOM; }

# expect_documents FILE MILLRACE... waits until that program finds exactly the file's documents.
expect_documents() {
    eventually "${@:2}" compare "$1" "$ES_URL/$INDEX-*" --include @timestamp
}

run_job() {
    new_index
    HOME=$work/home-$INDEX LOG_DIR=$example/logs "$1" agent -n a1 -f "$example/flume.conf" -Xmx1g 2>"$work/log" &
    agent=$!
    expect_documents "$here/expected.ndjson" "$1"
    kill "$agent"
    wait "$agent" || fail "the agent ended with status $?"
    agent=''
}

package() { make --no-print-directory -C "$top" -f packaging/packaging.mk "$@"; }

try_install() {
    package install PREFIX="$work/prefix"
    run_job "$work/prefix/bin/flume-ng"
    bash -n "$work/prefix/share/bash-completion/completions/millrace"
    if command -v systemd-analyze >/dev/null; then
        systemd-analyze verify "$work/prefix/lib/systemd/system/millrace@.service"
    fi
    rm "$work/prefix/bin/flume-ng"
    echo Flume >"$work/prefix/bin/flume-ng"
    package install PREFIX="$work/prefix"
    [[ $(<"$work/prefix/bin/flume-ng") == Flume ]] || fail "Flume's own launcher was replaced"
}

try_tarball() {
    package dist DIST_DIR="$work/dist"
    (cd dist && sha256sum --check --quiet ./*.sha256)
    mkdir unpacked
    tar -xf dist/*.tar.gz --strip-components=1 -C unpacked
    [[ -s unpacked/lib/systemd/system/millrace@.service && -s unpacked/share/zsh/site-functions/_millrace ]] ||
        fail "the tarball lacks the unit or the completions"
    run_job "$work/unpacked/bin/flume-ng"
}

try_git() {
    # Such an installation does not read the checkout's .cargo/config.toml.
    PCRE2_SYS_STATIC=1 CXX=cc cargo install --git "file://$top" --rev "$(git -C "$top" rev-parse HEAD)" --locked \
        --root "$work/cargo" --profile "$PROFILE" --no-default-features --features "$FEATURES" millrace
    run_job "$work/cargo/bin/millrace"
}

try_image() {
    if ((EUID != 0)) || ! command -v buildah debootstrap >/dev/null; then
        skip "the image is tried only as root, with buildah and debootstrap"
        return
    fi
    # shellcheck source=integration/packaging/image.sh
    . "$here/image.sh"
}

if [[ -z ${ES_URL:-} ]]; then
    skip "ES_URL is not set"
    exit
fi
(($#)) || set -- install tarball git image
for trial; do
    "try_$trial"
    echo "ok $trial"
done

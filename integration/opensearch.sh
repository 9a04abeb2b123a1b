#!/usr/bin/env bash
# Gives the tests a real server.
#
#   opensearch.sh with COMMAND...   runs COMMAND with ES_URL set, on a server of its own unless it is set already
#   opensearch.sh stop | start      from inside COMMAND, stops that server or starts it again
#
# The server is conda-forge's, kept in MILLRACE_OPENSEARCH_PREFIX, or else a container.
set -euo pipefail

version=2.19.1
cache=${XDG_CACHE_HOME:-$HOME/.cache}
# The server refuses to run as root, and the user that it then runs as cannot read root's home.
((EUID != 0)) || cache=/var/cache
prefix=${MILLRACE_OPENSEARCH_PREFIX:-$cache/millrace/opensearch-$version}
home=$prefix/libexec/opensearch
# Not the default of 1 GiB, and only the quick compiler: the server lives for a minute.
java_options="-Xms384m -Xmx384m -XX:TieredStopAtLevel=1"
settings=(discovery.type=single-node cluster.routing.allocation.disk.threshold_enabled=false)

say() { echo "opensearch.sh: $*" >&2; }

free_port() { "$(dirname "$0")/free-port.sh"; }

install() {
    [[ -x $home/bin/opensearch ]] && return
    command -v micromamba >/dev/null || return
    say "installing OpenSearch $version in $prefix"
    micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge \
        "opensearch=$version" openjdk=21 >&2
}

# A home of its own, with the folders that the package lacks, leaves the installation untouched.
prepare_home() {
    mkdir "$run"/home{,/plugins,/extensions,/logs,/data} "$run/tmp"
    cp -R "$home/config" "$home/bin" "$run/home/"
    ln -s "$home/lib" "$home/modules" "$run/home/"
    ((EUID != 0)) || chown -R 65534:65534 "$run"
}

start_process() {
    local as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    OPENSEARCH_JAVA_HOME=$prefix/lib/jvm OPENSEARCH_JAVA_OPTS=$java_options OPENSEARCH_TMPDIR=$run/tmp \
        OPENSEARCH_HOME=$run/home OPENSEARCH_PATH_CONF=$run/home/config \
        "${as_user[@]}" "$run/home/bin/opensearch" "${settings[@]/#/-E}" -Enetwork.host=127.0.0.1 \
        -Ehttp.port="${ES_URL##*:}" -Etransport.port=0 </dev/null >>"$run/log" 2>&1 &
    echo $! >"$run/pid"
}

create_container() {
    local engine
    for engine in docker podman; do
        "$engine" info >/dev/null 2>&1 || continue
        "$engine" create --publish "127.0.0.1:${ES_URL##*:}:9200" "${settings[@]/#/--env=}" \
            --env DISABLE_SECURITY_PLUGIN=true --env DISABLE_INSTALL_DEMO_CONFIG=true \
            --env "OPENSEARCH_JAVA_OPTS=$java_options" "opensearchproject/opensearch:$version" >"$run/container" || continue
        echo "$engine" >"$run/engine"
        return
    done
    return 1
}

container() { "$(<"$run/engine")" "$@" "$(<"$run/container")"; }

# A process that has ended and that nobody has reaped still takes signals, so look at its state.
is_running() { [[ -f $run/pid ]] && grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$(<"$run/pid")/status"; }

start() {
    if [[ -f $run/engine ]]; then container start >/dev/null; else start_process; fi
    local deadline=$((SECONDS + 180))
    until curl --silent --fail --noproxy '*' --output /dev/null "$ES_URL/_cluster/health?wait_for_status=yellow&timeout=5s"; do
        if ((SECONDS > deadline)) || ! { [[ -f $run/engine ]] || is_running; }; then
            say "the server did not start"
            if [[ -f $run/engine ]]; then container logs --tail 30; else tail -n 30 "$run/log"; fi >&2
            return 1
        fi
        sleep 0.3
    done
}

stop() {
    if [[ -f $run/engine ]]; then container stop >/dev/null; fi
    if is_running; then kill "-${1:-TERM}" "$(<"$run/pid")"; fi
    while is_running; do sleep 0.1; done
    rm -f "$run/pid"
}

clean_up() {
    if [[ -f $run/engine ]]; then container rm --force >/dev/null; else stop KILL 2>/dev/null; fi
    rm -rf "$run"
}

with() {
    [[ -z ${ES_URL:-} ]] || exec "$@"
    run=$(mktemp -d)
    trap clean_up EXIT
    ES_URL=http://127.0.0.1:$(free_port)
    if install; then
        prepare_home
    elif ! create_container; then
        say "there is no micromamba, container engine or ES_URL, so the tests that need a real server say SKIPPED"
        [[ ${CI:-} != true ]] || exit 1
        env -u ES_URL "$@"
        return
    fi
    start
    ES_URL=$ES_URL MILLRACE_OPENSEARCH_RUN=$run "$@"
}

case ${1:-} in
    with) with "${@:2}" ;;
    start | stop) run=${MILLRACE_OPENSEARCH_RUN:?is set only inside opensearch.sh with}; "$1" ;;
    *) say "usage: opensearch.sh with COMMAND..."; exit 2 ;;
esac

#!/usr/bin/env bash
# Gives the tests a real HDFS: one NameNode and one DataNode of Hadoop 2.7.4, on loopback.
#
#   hdfs.sh with COMMAND...   runs COMMAND with HDFS_URL set, on a cluster of its own unless it is set already
#   hdfs.sh stop | start      from inside COMMAND, kills that cluster or starts it again
#   hdfs.sh stop NAME         kills only one of the DataNodes that MILLRACE_MORE_DATANODES adds
#   hdfs.sh fs ARGUMENT...    Hadoop's own FsShell on HDFS_URL, such as `fs -text '/logs/*'`
#   hdfs.sh fs3 ARGUMENT...   the same from Hadoop 3, which reads snappy and lz4 without a native library
#
# Under kerberos.sh, the cluster demands Kerberos and encrypts its connections.
# The jars are those in Apache's pyspark packages on conda-forge, kept in MILLRACE_HADOOP_PREFIX.
set -euo pipefail

prefix=${MILLRACE_HADOOP_PREFIX:-${XDG_CACHE_HOME:-$HOME/.cache}/millrace/hadoop}
# A small heap, and only the quick compiler: these processes live for a minute.
java=("$prefix/jdk/bin/java" -Xmx256m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -Xverify:none)
[[ -z ${MILLRACE_KEYTABS:-} ]] || java+=("-Djava.security.krb5.conf=$KRB5_CONFIG")
read -ra daemons <<<"namenode datanode ${MILLRACE_MORE_DATANODES:-}"

say() { echo "hdfs.sh: $*" >&2; }

free_port() { "$(dirname "$0")/free-port.sh"; }

# Puts packages in a folder under the prefix, unless that was done before.
install() {
    [[ -f $prefix/$1/installed ]] && return
    command -v micromamba >/dev/null || return
    say "installing ${*: -1} in $prefix/$1"
    micromamba create --yes --quiet --prefix "$prefix/$1" --override-channels --channel conda-forge "${@:2}" >&2 &&
        touch "$prefix/$1/installed"
}

install_hadoop() {
    install jdk openjdk=8 && install 2 --no-deps pyspark=3.0.1 && install 3 --no-deps pyspark=3.3.1
}

class_path() {
    echo "$(dirname "$0")/hdfs/hadoop-conf:$(find "$prefix/$1" -type d -path '*/pyspark/jars' -print -quit)/*"
}

write_conf() {
    # The daemons insist on these folders, which the jars lack.
    mkdir -p "$run"/conf/webapps/{hdfs,datanode,static}
    local setting settings=(
        "fs.defaultFS=$HDFS_URL"
        "hadoop.tmp.dir=$run/data"
        dfs.replication=1
        dfs.webhdfs.enabled=false
        dfs.namenode.http-address=127.0.0.1:0
        dfs.namenode.safemode.extension=0
        dfs.namenode.safemode.min.datanodes=1
        dfs.namenode.fs-limits.min-block-size=512
        dfs.heartbeat.interval=1
        "dfs.datanode.address=127.0.0.1:$(free_port)"
        "dfs.datanode.ipc.address=127.0.0.1:$(free_port)"
        dfs.datanode.http.address=127.0.0.1:0
        dfs.datanode.hostname=127.0.0.1
    )
    [[ -z ${MILLRACE_KEYTABS:-} ]] || settings+=(
        hadoop.security.authentication=kerberos
        hadoop.rpc.protection=privacy
        dfs.data.transfer.protection=privacy
        dfs.block.access.token.enable=true
        dfs.{namenode,datanode,web.authentication}.kerberos.principal=hdfs/localhost@MILLRACE.TEST
        dfs.{namenode.keytab.file,datanode.keytab.file,web.authentication.kerberos.keytab}="$MILLRACE_KEYTABS/hdfs.keytab"
        'hadoop.proxyuser.flume.'{hosts=127.0.0.1,users=weblogs}
        # Spares the DataNode's web page a certificate.
        ignore.secure.ports.for.testing=true
    )
    {
        echo "<configuration>"
        for setting in "${settings[@]}"; do
            echo "<property><name>${setting%%=*}</name><value>${setting#*=}</value></property>"
        done
        echo "</configuration>"
    } >"$run/conf/core-site.xml"
    cp "$run/conf/core-site.xml" "$run/conf/hdfs-site.xml"
}

# Replaces the shell that calls it, so that a job's process id is the daemon's.
become() {
    local class=namenode.NameNode
    [[ $1 == namenode ]] || class=datanode.DataNode
    [[ $1 != datanode?* ]] || set -- "$1" "-Ddfs.datanode.data.dir=$run/$1" -Ddfs.datanode.{,ipc.}address=127.0.0.1:0
    # With a ticket at hand, the NameNode would not read its keytab.
    export KRB5CCNAME=FILE:$run/no-tickets
    exec "${java[@]}" -Dlog.level=INFO -cp "$run/conf:$(class_path 2)" "org.apache.hadoop.hdfs.server.$class" "${@:2}" \
        </dev/null >"$run/$1.log" 2>&1
}

# A process that has ended and that nobody has reaped still takes signals, so look at its state.
is_running() { [[ -f $run/$1.pid ]] && grep -qs '^State:[[:space:]]*[^Z[:space:]]' "/proc/$(<"$run/$1.pid")/status"; }

start() {
    local daemon deadline=$((SECONDS + 180))
    for daemon in "${daemons[@]}"; do
        rm -f "$run/$daemon.log"
        become "$daemon" &
        echo $! >"$run/$daemon.pid"
        disown
    done
    for daemon in "${daemons[@]}"; do
        local ready='Successfully sent block report'
        [[ $daemon != namenode ]] || ready='Leaving safe mode'
        until grep -qs "$ready" "$run/$daemon.log"; do
            if ((SECONDS > deadline)) || ! is_running "$daemon" || ! is_running datanode; then
                say "the cluster did not start"
                tail -n 30 "$run"/*.log >&2
                return 1
            fi
            sleep 0.3
        done
    done
}

stop() {
    local daemon
    (($# == 0)) || daemons=("$@")
    for daemon in "${daemons[@]}"; do
        if is_running "$daemon"; then kill -KILL "$(<"$run/$daemon.pid")"; fi
        while is_running "$daemon"; do sleep 0.1; done
        rm -f "$run/$daemon.pid"
    done
}

clean_up() {
    stop 2>/dev/null
    rm -rf "$run"
}

fs_shell() {
    install_hadoop
    local conf=${MILLRACE_KEYTABS:+$MILLRACE_HDFS_RUN/conf:}
    exec "${java[@]}" -Dlog.level=ERROR -cp "$conf$(class_path "$1")" org.apache.hadoop.fs.FsShell \
        -fs "${HDFS_URL:-file:///}" "${@:2}"
}

with() {
    [[ -z ${HDFS_URL:-} ]] || exec "$@"
    if ! install_hadoop; then
        say "there is no micromamba or HDFS_URL, so the tests that need a real HDFS say SKIPPED"
        [[ ${CI:-} != true ]] || exit 1
        exec "$@"
    fi
    run=$(mktemp -d)
    trap clean_up EXIT
    HDFS_URL=hdfs://127.0.0.1:$(free_port)
    write_conf
    (become namenode -format) || { cat "$run/namenode.log" >&2; exit 1; }
    start
    HDFS_URL=$HDFS_URL MILLRACE_HDFS_RUN=$run "$@"
}

case ${1:-} in
    with) with "${@:2}" ;;
    start | stop) run=${MILLRACE_HDFS_RUN:?is set only inside hdfs.sh with}; "$@" ;;
    fs) fs_shell 2 "${@:2}" ;;
    fs3) fs_shell 3 "${@:2}" ;;
    *) say "usage: hdfs.sh with COMMAND..."; exit 2 ;;
esac

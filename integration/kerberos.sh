#!/usr/bin/env bash
# Runs a command beside an MIT KDC on loopback, for the realm MILLRACE.TEST.
#
#   kerberos.sh COMMAND...
#
# COMMAND has a ticket for hdfs/localhost, and MILLRACE_KEYTABS is a folder with hdfs.keytab and flume.keytab.
# It needs Debian's krb5-kdc, krb5-admin-server and krb5-user.
set -euo pipefail

PATH=$PATH:/usr/sbin
run=$(mktemp -d)
trap 'kill $(jobs -p) 2>/dev/null; rm -rf "$run"' EXIT
export KRB5_CONFIG=$run/krb5.conf KRB5_KDC_PROFILE=$run/krb5.conf KRB5CCNAME=FILE:$run/tickets MILLRACE_KEYTABS=$run
address=127.0.0.1:$("$(dirname "$0")/free-port.sh")

cat >"$KRB5_CONFIG" <<END
[libdefaults]
default_realm = MILLRACE.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
MILLRACE.TEST = {
    kdc = $address
    kdc_listen = $address
    kdc_tcp_listen = $address
    database_name = $run/principals
    key_stash_file = $run/stash
}
[logging]
default = FILE:$run/kdc.log
END

{
    kdb5_util create -s -P "$RANDOM$RANDOM"
    for user in hdfs flume; do
        kadmin.local add_principal -randkey "$user/localhost"
        kadmin.local ktadd -k "$run/$user.keytab" "$user/localhost"
    done
    # Short enough for a test to outlast a ticket.
    kadmin.local modify_principal -maxlife "10 seconds" flume/localhost
} >/dev/null

krb5kdc -n >/dev/null 2>&1 &
until kinit -kt "$run/hdfs.keytab" hdfs/localhost 2>"$run/kinit.log"; do
    ((SECONDS < 120)) || { cat "$run"/*.log >&2; exit 1; }
    sleep 0.1
done
"$@"

#!/usr/bin/env bash
# Prints a port below the range that the kernel hands out, so that it is still free after a restart.
while port=$((20000 + RANDOM % 12000)); grep -qs ":$(printf %04X "$port") " /proc/net/tcp /proc/net/tcp6; do :; done
echo "$port"

#!/bin/sh
# dist.sh BINARY FOLDER writes a tarball there, to be unpacked in /usr/local, and its checksum.
set -eu

binary=$1 folder=$2
version=$("$binary" --version)
name=millrace-${version##* }-$(uname -m)-linux
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

"$(dirname "$0")/install.sh" "$binary" /usr/local "$stage" >/dev/null
mv "$stage/usr/local" "$stage/$name"
strip "$stage/$name/bin/millrace"
mkdir -p "$folder"
# Without entries for folders, unpacking changes the owner and the mode of none that exists.
(cd "$stage" && find "$name" ! -type d | sort) |
    tar --create --gzip --owner=0 --group=0 --file "$folder/$name.tar.gz" --directory "$stage" --files-from -
(cd "$folder" && sha256sum "$name.tar.gz" >"$name.tar.gz.sha256")
echo "Packed $folder/$name.tar.gz"

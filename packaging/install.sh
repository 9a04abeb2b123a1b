#!/bin/sh
# install.sh BINARY PREFIX [DESTDIR] lays out the program and what goes with it.
set -eu
umask 022

binary=$1 prefix=$2 root=${3:-}$2
here=$(dirname "$0")

# put FILE writes standard input there.
put() {
    mkdir -p "$(dirname "$root/$1")"
    cat >"$root/$1"
}

# `install` replaces the file, so an agent that is running keeps its own.
install -D -m 755 "$binary" "$root/bin/millrace"
link=$root/bin/flume-ng
if [ ! -e "$link" ] && [ ! -L "$link" ]; then
    ln -s millrace "$link"
elif [ "$(readlink "$link")" != millrace ]; then
    echo "$link is another program's, and stays. To switch, run: ln -sf millrace $link" >&2
fi

escaped_prefix=$(printf %s "$prefix" | sed 's/[\\&|]/\\&/g')
sed "s|/usr/local|$escaped_prefix|" "$here/millrace@.service" | put lib/systemd/system/millrace@.service
put lib/sysusers.d/millrace.conf <"$here/millrace.sysusers"

"$binary" completions bash | put share/bash-completion/completions/millrace
"$binary" completions zsh | put share/zsh/site-functions/_millrace
"$binary" completions fish | put share/fish/vendor_completions.d/millrace.fish

for file in "$here"/../README.md "$here"/../LICENSE* "$here"/../NOTICE* "$here"/../docs/*.md; do
    [ ! -f "$file" ] || put "share/doc/millrace/${file#"$here"/../}" <"$file"
done
echo "Installed $root/bin/millrace"

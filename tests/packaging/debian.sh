#!/bin/bash
# Install build/deb/*.deb, run builds of count.c four ways, and remove the packages. Needs root.
# The system's directories are overlaid in a private mount namespace, so they do not change.
#
#   debian.sh PROGRAM_BUILT_FOR_LIBSYSTEMD JOURNAL_DIR
set -euo pipefail
[ $$ = 1 ] || exec unshare --mount --net --pid --fork --mount-proc bash "$0" "$@"
program=$1 journal=$2

mount -n -t tmpfs tmpfs /run
for dir in /etc /usr /var/cache /var/lib /var/log; do
    mkdir -p /run/{upper,work}$dir
    mount -n -t overlay -o lowerdir=$dir,upperdir=/run/upper$dir,workdir=/run/work$dir overlay $dir
done
# Indexing every manual page on the machine would take longer than the rest.
rm -f /var/lib/man-db/auto-update

dpkg --install build/deb/*.deb >&2
"$program" "$journal"
/usr/bin/journalkit-run "$program" "$journal"
read -ra flags < <(pkg-config --cflags --libs journalkit)
cc capi-tests/count.c "${flags[@]}" -o /run/count
/run/count "$journal"

dpkg --remove journalkit libjournalkit-dev libjournalkit0 >&2
"$program" "$journal"
find /run/upper/usr -name '*journalkit*' -printf 'left behind: %p\n'

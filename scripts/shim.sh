#!/bin/bash
# Make the stand-in for libsystemd in LIBDIR/journalkit, from LIBDIR/libjournalkit.so.0.
# Its objects hold no code: they only set the order in which the loader looks for symbols.
#
#   shim.sh LIBDIR
# shellcheck disable=SC2016 # $LIB and $ORIGIN are for the loader to expand.
set -euo pipefail
[ $# = 1 ] || { echo "usage: $0 LIBDIR" >&2; exit 2; }
read -ra cc <<<"${CC:-cc}"
mkdir -p "$1/journalkit"
cd "$1/journalkit"
ln -sf ../libjournalkit.so.0 .
empty_library() { "${cc[@]}" -shared -x c /dev/null -x none -o "$1" -Wl,-soname,"$1" "${@:2}"; }

# Stock is an auxiliary filter, so it is optional; and of a second object, so it comes after us.
empty_library libjournalkit-stock.so -nostdlib -Wl,-f,'/usr/$LIB/libsystemd.so.0'

# Every version node that a program may ask for. Without nodelete, a second dlopen finds stock.
empty_library libsystemd.so.0 -Wl,-z,nodelete,--no-as-needed,-rpath,'$ORIGIN' \
    -Wl,--version-script=<(printf 'LIBSYSTEMD_%d {};\n' {209..280}) \
    libjournalkit.so.0 libjournalkit-stock.so

# What -lsystemd finds: our library, then stock for the names that remain.
stock=$("${cc[@]}" -print-file-name=libsystemd.so.0)
if [[ $stock = /* ]]; then
    echo "INPUT(libjournalkit.so.0 AS_NEEDED($(realpath "${stock%/*}")/libsystemd.so.0))"
else
    echo "INPUT(libjournalkit.so.0)"
fi >libsystemd.so

#!/bin/bash
# Try the Rust reader on another platform. Not part of CI.
#
#   cross.sh TARGET [TEST_ARGUMENT...]
#
# For a GNU/Linux TARGET this runs the unit tests and tests/readers under qemu-user, with Debian's
# cross compiler: for powerpc-unknown-linux-gnu, install qemu-user, gcc-powerpc-linux-gnu and
# libc6-dev-powerpc-cross. Any other TARGET is only type-checked.
#
# Rust's own library comes from `rustup target add TARGET`, or is built from rust-src if
# CARGO_UNSTABLE_BUILD_STD=std is set.
set -euo pipefail
[ $# -ge 1 ] || { echo "usage: $0 TARGET [TEST_ARGUMENT...]" >&2; exit 2; }
cd "$(dirname "$0")/.."
target=$1 processor=${1%%-*}
shift

if [[ $target != *-linux-gnu* ]]; then
    # These settings stand in for the build scripts of zstd and XZ, which need a C compiler.
    exec cargo clippy --locked --target "$target" --lib --test readers \
        --config "target.$target.zstd.rustc-link-lib=['zstd']" \
        --config "target.$target.lzma.rustc-link-lib=['lzma']" -- -D warnings
fi

case $processor in
i?86) emulator=qemu-i386 ;;
*) emulator=qemu-${processor/powerpc/ppc} ;;
esac
# qemu 7 reports a SIGBUS at the host's address. With this base its low half is the guest's.
[[ $(rustc --print cfg --target "$target") != *'pointer_width="32"'* ]] || emulator+=" -B 0x100000000"
toolchain=${target/-unknown/}
exec env "CC_$target=$toolchain-gcc" cargo test --locked --target "$target" --lib --test readers --no-fail-fast \
    --config "target.$target.linker='$toolchain-gcc'" \
    --config "target.$target.runner='$emulator -L /usr/$toolchain'" -- "$@"

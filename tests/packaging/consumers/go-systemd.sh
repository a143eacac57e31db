#!/bin/bash
# A program on go-systemd's sdjournal package, built from reader.go and named in $GO_READER.
# That package finds its functions with dlopen and dlsym, which only the stand-in's SONAME catches.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

"${subject[@]}" "${GO_READER:?}" $journal

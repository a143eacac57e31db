#!/bin/bash
# python-systemd walks, seeks in and queries the journal.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

"${subject[@]}" /usr/bin/python3 -B "$here/walk.py" $journal

#!/bin/bash
# python-systemd's own tests, which read only empty journals.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

# A few fail on any library, so the outcomes are compared rather than required to pass.
PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 "${subject[@]}" /usr/bin/python3 -B -m pytest -v --tb=no -p no:cacheprovider \
    --basetemp=$work/tests /usr/lib/python3/dist-packages/systemd/test >$out || echo "pytest exit=$?"
sed -nE 's/^.*(test_[a-z0-9]+\.py::[^ ]+) (PASSED|FAILED|SKIPPED|ERROR).*/\1 \2/p' $out

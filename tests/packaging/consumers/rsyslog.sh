#!/bin/bash
# rsyslog's imjournal reads the whole journal, then resumes from a cursor in its state file.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

run() {
    start_rsyslog 'StateFile="state" PersistStateInterval="1000"' \
        '%timereported:::date-rfc3339% %pri% %syslogtag:::json% %$!all-json%'
    finish "$1"
    echo "state=$(cat $work/state)"
}

cursors >$work/cursors
total=$(wc -l <$work/cursors)
echo "== from the start"
run "$total"

echo "== resumed 100 entries before the end"
sed -n "$((total - 100))p" $work/cursors | tr -d '\n' >$work/state
run 100

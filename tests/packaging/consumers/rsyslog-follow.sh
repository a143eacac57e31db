#!/bin/bash
# rsyslog's imjournal starts at the end of the journal and follows a live file through appends,
# a rotation and a vacuum. Each of "live 1" to "live 200" should come out once, in order.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

machine=0123456789abcdef0123456789abcdef
echo $machine >$work/machine-id
mount -n --bind $work/machine-id /etc/machine-id
live=/var/log/journal/$machine
mkdir -p $live

# Entries are dated just now: after the journal's, but not in the future, which would make the
# writer start a new file.
epoch=$((($(date +%s) - 1) * 1000000)) written=0
append() {
    local message
    for message; do
        written=$((written + 1))
        printf '__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%s\nMESSAGE=%s\n\n' \
            $((epoch + written)) $((1000 + written)) 7c1e5b0a93d64f28a4b7e2d905c38f61 "$message"
    done >$work/batch
    SYSTEMD_LOG_LEVEL=warning "$stock/bin/systemd-journal-remote" -o $live/system.journal $work/batch
}
step() {
    append "$@"
    await grep -qx "${*: -1}" $out
}
# Only what is written after rsyslog has found the end comes out.
probe() {
    append probe
    sleep 0.4
    has_lines 1
}

append probe
start_rsyslog 'IgnorePreviousMessages="on"' '%msg%'
await probe

step "live "{1..50}
step "live "{51..100}
mv $live/system.journal $live/system@old.journal
step "live "{101..150}
rm $live/system@old.journal
step "live "{151..200}

vacuumed() { ! grep -q 'journal (deleted)' "/proc/$pid/maps" && [ -z "$(find "/proc/$pid/fd" -lname '*journal (deleted)')" ]; }
await vacuumed
finish 200 >$work/all
grep -v -e '^probe$' -e '^entries=' $work/all

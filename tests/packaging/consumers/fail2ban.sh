#!/bin/bash
# fail2ban's systemd backend, driven by fail2ban-regex: nothing is banned and no server starts.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

# The pattern matches nothing, so that every entry read is printed as a missed line.
scan() {
    echo "== $1 ${2-}"
    PYTHONPATH=$daemons/usr/lib/python3/dist-packages "${subject[@]}" /usr/bin/python3 \
        "$daemons/usr/bin/fail2ban-regex" --config="$daemons/etc/fail2ban" --usedns=no --print-all-missed \
        ${2:+--journalmatch="$2"} "$1" '^never <ADDR>$' | grep -av '^\[processed in'
}

scan systemd-journal
scan "systemd-journal[journalpath=$journal]" \
    '_SYSTEMD_UNIT=sshd.service + _COMM=sshd + PRIORITY=3 PRIORITY=4 _TRANSPORT=kernel + _UID=1000'
scan "systemd-journal[journalfiles=$journal/*.journal]" 'PRIORITY=4'

#!/bin/bash
# syslog-ng's systemd-journal() source reads the whole journal, is restarted, and should then
# find its saved cursor and repeat nothing.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

modules=$(dirname "$daemons"/usr/lib/syslog-ng/*/libsdjournal.so)
cat >$work/conf <<CONF
@version: ${modules##*/}
options { keep-hostname(yes); use-dns(no); dns-cache(no); frac-digits(6); mark-mode(none); };
log {
    source { systemd-journal(prefix("j.") read-old-records(yes)); };
    destination { file("$out" template("\$ISODATE \$PRI \$(format-json --key j.* --key MESSAGE)\n")); };
    flags(flow-control);
};
CONF

run() {
    rm -f $work/control
    # Its own libraries go after whatever is already on the path.
    # shellcheck disable=SC2016
    start sh -c 'LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$0 exec "$@"' "${modules%/*}" \
        "$daemons/usr/sbin/syslog-ng" -F --no-caps --module-path="$modules" -f $work/conf \
        -R $work/persist -p $work/pid -c $work/control
    await test -S $work/control
    finish "$1"
}

echo "== from the start"
run "$(cursors | wc -l)"
echo "== restarted"
run 0

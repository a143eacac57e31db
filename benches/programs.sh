#!/bin/bash
# Times the real program named in $PROGRAM, from its start until it has put out the first 50,000
# entries of a journal, and prints a line like that of workloads.c.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/../tests/packaging/consumers/common.sh"

entries=50000
mkfifo $out
exec 4<>$out
began=${EPOCHREALTIME/./}
case ${PROGRAM:?} in
rsyslogd)
    start_rsyslog "" '%timereported:::date-rfc3339% %hostname% %syslogtag% %msg:::json%'
    ;;
python-entries | python-messages)
    start /usr/bin/python3 -B "$here/programs.py" "$PROGRAM" $journal $out
    ;;
esac
read -r checksum _ < <(head -n $entries <&4 | cksum)
microseconds=$((${EPOCHREALTIME/./} - began))
echo "ms=${microseconds}e-3 count=$entries checksum=$checksum peak_kib=0 read_bytes=0"

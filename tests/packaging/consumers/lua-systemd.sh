#!/bin/bash
# lua-systemd lists the journal with its catalog texts, and then its warnings backwards.
# shellcheck source=tests/packaging/consumers/common.sh
. "$(dirname "$0")/common.sh"

"${subject[@]}" /usr/bin/lua5.3 - <<'LUA'
local journal = assert(require("systemd.journal").open())
print("usage", journal:get_usage())
print("cutoff", journal:get_cutoff_realtime_usec())

while journal:next() do
    print(journal:get_cursor(), journal:get_realtime_usec())
    for name, value in journal:each_data() do
        print(name, value)
    end
    if journal:get("MESSAGE_ID") then
        print("catalog", journal:get_catalog())
    end
end

print("== warnings")
assert(journal:add_match("PRIORITY=4"))
assert(journal:seek_tail())
while journal:previous() do
    print("warning", journal:get("MESSAGE"))
end
LUA

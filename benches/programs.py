"""Writes a line for each entry of a journal, through python-systemd."""

import sys

from systemd import journal


def main(workload: str, directory: str, output: str) -> None:
    reader = journal.Reader(path=directory)
    with open(output, "w") as out:
        if workload == "python-entries":
            # The usual loop, which converts every field to a Python value.
            for entry in reader:
                print(entry["__CURSOR"], len(entry), file=out)
        else:
            while reader._next():
                print(reader._get("MESSAGE"), file=out)


main(*sys.argv[1:])

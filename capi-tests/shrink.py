"""shrink.py LIBRARY FILE: what shrink.c does, in Python with faulthandler already enabled."""

import ctypes
import faulthandler
import os
import sys

faulthandler.enable()
library, path = ctypes.CDLL(sys.argv[1]), os.fsencode(sys.argv[2])
journal = ctypes.c_void_p()
paths = (ctypes.c_char_p * 2)(path, None)
assert library.sd_journal_open_files(ctypes.byref(journal), paths, 0) == 0
entries = 0
while library.sd_journal_next(journal) > 0:
    entries += 1
    if entries == 10:
        os.truncate(path, os.path.getsize(path) // 2)
print(entries)

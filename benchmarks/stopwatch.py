"""Runs a command, and prints its exit status, seconds and peak bytes. The command's own output goes to standard error.

This is a process of its own, and a small one, because a child's peak memory starts from its parent's.
"""

import os
import subprocess
import sys
import time

start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=sys.stderr).pid, 0)
unit = 1 if sys.platform == "darwin" else 1024
print(os.waitstatus_to_exitcode(status), time.perf_counter() - start, usage.ru_maxrss * unit)

import subprocess
import sys

KERNEL = """
import gc
import numba, numpy as np
from prespec.cli.starting import start_work

@numba.njit(cache=True)
def middle(values):
    return np.exp(values.copy()[len(values) // 2])

gc.disable()
start_work()
print(middle(np.array([3.0, 0.0, -1.0])), sum(middle.stats.cache_hits.values()), gc.isenabled())
"""


def test_a_kernel_is_compiled_once_and_then_loaded(tmp_path):
    (program := tmp_path / "kernel.py").write_text(KERNEL)
    printed = [subprocess.check_output([sys.executable, program], text=True).split() for _ in range(2)]
    assert printed == [["1.0", "0", "True"], ["1.0", "1", "True"]]

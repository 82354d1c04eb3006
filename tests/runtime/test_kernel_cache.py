import os
import sys

import pytest
from prespec.runtime.kernel_cache import ensure_kernel_cache


@pytest.fixture
def only_writable(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {"XDG_CACHE_HOME": str(tmp_path / "not" / "made")})
    monkeypatch.delitem(sys.modules, "numba.core.config", raising=False)
    return lambda *folders: monkeypatch.setattr(os, "access", lambda path, _: path in map(str, folders))


def test_a_read_only_install_uses_the_cache_of_its_user(only_writable, tmp_path):
    only_writable(tmp_path)
    ensure_kernel_cache()
    assert "NUMBA_CACHE_DIR" not in os.environ


def test_with_nowhere_to_write_kernels_go_to_a_temporary_folder(only_writable):
    only_writable()
    with pytest.warns(UserWarning, match="Set NUMBA_CACHE_DIR"):
        ensure_kernel_cache()
    assert os.listdir(os.environ["NUMBA_CACHE_DIR"]) == []

"""For tests that run the studies in specs/."""

from importlib.resources import files
from importlib.util import find_spec

import pytest

SPECS = files("prespec.specs")
NEURAL = pytest.mark.skipif(find_spec("keras") is None, reason="it needs the extra `neural`")

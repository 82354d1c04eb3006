"""The `prespec` process, which spends as little as it can on starting and stopping."""

import atexit
import gc
import os


def script() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # starting its threads takes time, and a run does not use them
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "1")  # looking for them reads every installed package
    gc.disable()  # imports and the compiler make many objects and little garbage; `start_work` enables it
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)  # the last collection would search all of them again
    from .main import main

    main()

import os
import subprocess
import sys
import textwrap

import numpy as np


def noise(shape, dtype=np.float32, seed=0):
    real, imag = np.random.default_rng(seed).standard_normal((2, *shape))
    kind = np.dtype(dtype).kind
    return np.asarray({"c": real + 1j * imag, "f": real, "b": real > 0}.get(kind, abs(real) * 20)).astype(dtype)


def assert_close(got, want):
    """To within a few roundings of `got`'s own precision, in the L2 norm."""
    assert got.shape == want.shape
    assert np.linalg.norm((got - want).ravel()) <= 8 * np.finfo(got.dtype).eps * np.linalg.norm(want.ravel())


def in_new_process(code, **environment):
    """What the code prints. It must succeed, and write nothing to stderr."""
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", textwrap.dedent(code)]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=300)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()

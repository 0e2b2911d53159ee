"""The lessons whose references the examples' own runner does not install."""

from pathlib import Path

import faltung
import numpy as np
import pytest
from skimage.transform import iradon

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("n", [32, 45])
def test_back_projection_is_iradon(n):
    shadows, degrees = np.random.default_rng(0).random((30, n)), np.arange(30) * 6.0
    found = faltung.compile((EXAMPLES / "15_back_projection.fal").read_text())(shadows=shadows, degrees=degrees)
    np.testing.assert_allclose(found, iradon(shadows.T, degrees), atol=2e-6)

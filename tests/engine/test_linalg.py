"""The engine's inner products and logarithms, against NumPy's."""

import numpy as np
import pytest

from symclass.engine.linalg import gram, inner_products, logs


@pytest.mark.parametrize(("n_left", "n_right", "n_rows"), [(1, 5, 32), (4, 4, 512), (7, 2, 1120)])
def test_products_are_numpys(n_left, n_right, n_rows):
    vectors = np.random.default_rng(0).normal(size=(n_left + n_right, n_rows)).astype("f4")
    a, b = vectors[:n_left], vectors[n_left:]
    np.testing.assert_allclose(inner_products(a, b), a.astype("f8") @ b.T, atol=1e-3)
    np.testing.assert_allclose(gram(a), a.astype("f8") @ a.T, atol=1e-3)


def test_logarithms_are_numpys():
    values = np.geomspace(1e-20, 1e20, 100).reshape(4, 25)
    np.testing.assert_allclose(logs(values), np.log(values), rtol=1e-6)

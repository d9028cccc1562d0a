"""The identities of the textbook's algebra."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse.linalg import LinearOperator

import hatmatrix as hm


@settings(max_examples=40)
@given(
    st.integers(0, 1000),
    st.sampled_from(["x + z", "x * g", "x + I(2 * x) + g", "0 + g + z", "z + offset(x)", "1"]),
    st.sampled_from([None, "w"]),
)
def test_identities(seed, right, weights):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(30, 3)), columns=list("xyz")).assign(g=list("abc") * 10)
    frame["w"], frame.loc[4, "y"] = rng.permutation(30) / 9, np.nan
    fit = hm.lm(f"y ~ {right}", frame, weights=weights)
    m, n = fit.matrices, fit.nobs
    x, y, rank = m.X.to_numpy(), m.y.to_numpy(), fit.params.count()
    for operator, df in (
        (m.hat, rank),
        (m.centering, n - 1),
        (m.regression, rank - 1),
        (m.residual, n - rank),
    ):
        dense = operator.toarray()
        assert isinstance(operator, LinearOperator)
        assert_allclose(dense, dense.T, atol=1e-13)
        assert_allclose(operator @ dense, dense, atol=1e-13)
        assert_allclose([np.trace(dense), operator.trace()], df, atol=1e-12)
    assert_allclose(m.hat.toarray(), x @ np.linalg.pinv(x, 1e-10), atol=1e-12)
    assert_allclose(x.T @ (m.residual @ y), 0, atol=1e-11)
    assert_allclose(y @ (m.residual @ y), fit.deviance)
    assert_allclose(y @ (m.centering @ y), m.y @ m.regression @ m.y + fit.deviance)
    assert_allclose(m.XtX, x.T @ x, atol=1e-11)
    assert_allclose(m.Xty, x.T @ y, atol=1e-11)
    assert_allclose(m.XtX_inv.fillna(0) @ m.Xty, fit.params.fillna(0), atol=1e-11)


def test_a_million_rows():
    x, noise = np.random.default_rng(0).normal(size=(2, 1_000_000))
    fit = hm.lm("y ~ x", {"x": x, "y": x + noise})
    y, m = fit.matrices.y, fit.matrices
    assert y @ (m.centering @ y) == pytest.approx(fit.null_deviance)
    with pytest.raises(hm.ModelError, match="limited to 10,000"):
        m.hat.toarray()

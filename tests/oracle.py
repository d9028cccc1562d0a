"""Live R, and what it means to agree with it. A parity case is one `Model(...)` in a table."""

import re
import warnings
from functools import cache

import numpy as np
import pandas as pd

import hatmatrix as hm

CLOSED_FORM, ITERATED = 1e-9, 1e-7


@cache
def _session():
    from rpy2 import robjects

    robjects.r(
        """
        suppressPackageStartupMessages(for (name in c(
          "splines", "MASS", "car", "leaps", "lmtest", "sandwich", "broom"
        )) library(name, character.only = TRUE))
        options(width = 80, useFancyQuotes = TRUE)
        icuSetCollate(locale = "en_US")
        """
    )
    return robjects


def run(code):
    return _session().r(f"suppressMessages(suppressWarnings({{ {code} }}))")


def value(code):
    """An R value as a Series or DataFrame if it has names, and otherwise as an array."""
    return _converted(run(code))


def _converted(x):
    r = _session().r
    if r["is.data.frame"](x)[0]:
        columns = {name: _vector(column) for name, column in zip(x.names, x)}
        return pd.DataFrame(columns, index=list(r["rownames"](x)))
    values = _vector(x)
    if r["is.matrix"](x)[0]:
        rows, columns = (r[side](x) for side in ("rownames", "colnames"))
        values = np.reshape(values, tuple(r["dim"](x)), order="F")
        return pd.DataFrame(
            values, list(rows) if rows else None, list(columns) if columns else None
        )
    names = r["names"](x)
    return pd.Series(values, list(names)) if names else values


def _vector(x):
    r = _session().r
    if r["is.factor"](x)[0]:
        codes = np.nan_to_num(np.array(list(r["as.numeric"](x)))).astype(int) - 1
        return pd.Categorical.from_codes(codes, list(r["levels"](x)), r["is.ordered"](x)[0])
    missing = np.array(list(r["is.na"](x)), bool)
    if r["is.character"](x)[0]:
        return np.where(missing, None, np.array(list(x), object))
    values = np.array(r["as.numeric"](x).memoryview() if len(x) else [], float)
    if r["is.logical"](x)[0]:
        return pd.arrays.BooleanArray(values == 1, missing) if missing.any() else values == 1
    return values.astype(int) if r["is.integer"](x)[0] and not missing.any() else values


def text(code):
    return "\n".join(run(f"capture.output({code})"))


def data(code):
    """A fresh copy of one of R's data frames."""
    return _data(code).copy()


@cache
def _data(code):
    return value(f"as.data.frame({code})")


def assign(name, x):
    """Send a frame or an array of numbers to R."""
    robjects = _session()
    if not isinstance(x, pd.DataFrame):
        robjects.globalenv[name] = robjects.FloatVector(np.ravel(x, order="F"))
        return
    robjects.globalenv[name] = robjects.ListVector({key: _to_r(x[key]) for key in x})
    run(f"{name} <- data.frame({name}, check.names = FALSE)")
    robjects.globalenv["labels."] = robjects.StrVector(list(map(str, x.index)))
    run(f"rownames({name}) <- labels.")


def _to_r(column):
    robjects = _session()
    if column.dtype.kind in "fiub":
        numbers = robjects.FloatVector(column.to_numpy(float, na_value=np.nan))
        numbers = robjects.r("function(x) replace(x, is.na(x), NA)")(numbers)
        return robjects.r["as.logical"](numbers) if column.dtype.kind == "b" else numbers
    texts = robjects.StrVector([robjects.NA_Character if pd.isna(x) else str(x) for x in column])
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return texts
    levels = robjects.StrVector(list(map(str, column.cat.categories)))
    return robjects.r["factor"](texts, levels=levels, ordered=bool(column.cat.ordered))


def assert_agrees(ours, theirs, tolerance=CLOSED_FORM, one_scale=False):
    """Equal names, order and NA pattern, and a small relative difference.

    A value below a thousandth of its column's largest is judged against that thousandth, since
    both sides get it by cancellation. With `one_scale`, the columns count as one.
    """
    if isinstance(ours, pd.Series | pd.DataFrame) and isinstance(theirs, pd.Series | pd.DataFrame):
        assert list(map(str, ours.index)) == list(map(str, theirs.index))
    if isinstance(ours, pd.DataFrame) and isinstance(theirs, pd.DataFrame):
        assert list(ours.columns) == list(theirs.columns)
    ours, theirs = (np.atleast_1d(np.asarray(each, float)) for each in (ours, theirs))
    assert ours.shape == theirs.shape
    finite = np.isfinite(theirs)
    np.testing.assert_array_equal(ours[~finite], theirs[~finite])
    sizes = np.where(finite, np.abs(theirs), 0)
    scale = np.maximum(sizes, 1e-3 * sizes.max(axis=None if one_scale else 0, initial=0))
    with np.errstate(invalid="ignore"):
        wrong = finite & ~(np.abs(ours - theirs) <= tolerance * scale)
    assert not wrong.any(), f"ours {ours[wrong][:5].tolist()}, R's {theirs[wrong][:5].tolist()}"


_ECHOED = re.compile(
    r"(?:\b(?:lm|glm|glm\.nb|rlm|aov)\(formula = .*(?:\n    \S.*)*|(?<=^data:  ).*)", re.M
)


def assert_same_text(ours, theirs):
    """Equal characters, apart from trailing spaces and the call that is echoed."""
    ours, theirs = (
        [line.rstrip() for line in _ECHOED.sub("<call>", str(each)).rstrip().split("\n")]
        for each in (ours, theirs)
    )
    assert ours == theirs, "\n".join(["ours:", *ours, "R's:", *theirs])


class Model:
    """One model for both sides. `data` is R code, and options that are text are R expressions."""

    def __init__(self, formula, data, function=None, ties=False, **options):
        # Round data can put a value exactly between two printed ones, where noise decides.
        # With `ties`, our printer is therefore given R's numbers, once they are seen to agree.
        self.ties = ties
        self.formula, self.data, self.options = formula, data, options
        self.function = function or ("glm" if "family" in options else "lm")
        self.tolerance = CLOSED_FORM if self.function == "lm" else ITERATED

    def __repr__(self):
        return f"{self.function}({self.formula}, {self.data[:30]}{self._r_options()})"

    def _r_options(self):
        def spelt(name, option):
            if name == "contrasts":
                pairs = (f"`{factor}` = 'contr.{kind}'" for factor, kind in option.items())
                return f"list({', '.join(pairs)})"
            if isinstance(option, list):
                return f"c({', '.join(map(str, option))})"
            return {"na_action": f"na.{option}", "psi": f"psi.{option}"}.get(name, option)

        return "".join(f", {n.replace('_', '.')} = {spelt(n, o)}" for n, o in self.options.items())

    def fit(self):
        """Our fit. R's is left in its variable `fit`, and the data in `d`."""
        function = self.function.replace("_", ".")
        run(
            f"d <- as.data.frame({self.data}); fit <- {function}({self.formula}, data = d{self._r_options()})"
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", hm.HatmatrixWarning)
            return getattr(hm, self.function)(self.formula, data(self.data), **self.options)

    def check(self, ours, r_code, printed=False):
        """Compare `ours(fit)` with the value of R code, and with its printout if asked."""
        result, theirs = ours(self.fit()), value(r_code)
        assert_agrees(result, theirs, self.tolerance)
        if printed:
            if self.ties:
                result.iloc[:, :] = theirs.to_numpy()
            assert_same_text(result, text(f"print({r_code})"))

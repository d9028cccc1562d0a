"""What timed Python code can call. Imports are local, so a process loads only its own tool."""

import ctypes
import gc
import itertools
import re
from contextlib import suppress

import numpy as np
import pandas as pd

_serial = itertools.count()


def collect_garbage():
    gc.collect()
    # Freed memory that glibc keeps would hide part of the next call's peak.
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)


def read_pandas(path):
    return pd.read_feather(path)


def read_polars(path):
    import polars as pl

    df = pl.from_pandas(read_pandas(path)).rechunk()
    # Only an Enum keeps the order of its levels, as R's factors do.
    factors = df.select(pl.col(pl.Categorical))
    return df.cast({each.name: pl.Enum(sorted(each.unique().drop_nulls())) for each in factors})


def unseen(formula, df):
    """The same model and data under names that no cache has met."""
    suffix = f"_{next(_serial)}"
    return re.sub(r"\w+", rf"\g<0>{suffix}", formula), df.add_suffix(suffix)


def start_cluster():
    from distributed import Client, LocalCluster

    return Client(LocalCluster(n_workers=2, host="127.0.0.1", dashboard_address=None))


def _split(formula):
    response, terms = formula.split(" ~ ")
    return response, terms.split(" + ")


def _pythonic(formula):
    return formula.replace("^", "**").replace("log(", "np.log(")


def _statsmodels_table(model):
    fit = model.fit(disp=False)
    return pd.DataFrame({"estimate": fit.params, "se": fit.bse, "p": fit.pvalues})


def _statsmodels_class(family):
    import statsmodels.api as sm

    return {"gaussian": sm.OLS, "binomial": sm.Logit, "poisson": sm.Poisson}[family]


def statsmodels_formula(formula, df, family):
    return _statsmodels_table(_statsmodels_class(family).from_formula(_pythonic(formula), df))


def statsmodels_arrays(formula, df, family):
    response, terms = _split(formula)
    design = df[terms].assign(const=1.0)
    return _statsmodels_table(_statsmodels_class(family)(df[response], design, hasconst=True))


def glum(formula, df, family):
    import tabmat
    from glum import GeneralizedLinearRegressor

    # One design serves both the fit and the table; glum's own formulas would build it twice.
    response, terms = _split(formula)
    plain = set(terms) <= set(df)
    if plain:
        design = tabmat.from_df(df[terms], drop_first=True)
    else:
        df = df.dropna()
        options = {"ensure_full_rank": True, "include_intercept": True, "context": {"np": np}}
        design = tabmat.from_formula(_pythonic(" + ".join(terms)), df, **options)
    y = np.asarray(df[response] if plain else df.eval(response), float)
    fit = GeneralizedLinearRegressor(family=family, fit_intercept=plain, robust=False)
    dispersion = None if family == "gaussian" else 1
    table = fit.fit(design, y).coef_table(design, y, dispersion=dispersion)
    return table.set_axis(["intercept"] * plain + design.get_names())


def pyfixest(formula, df, family):
    import pyfixest as pf

    options = {"vcov": "iid", "copy_data": False, "store_data": False, "lean": True}
    if family == "binomial":
        return pf.feglm(formula, df, "logit", **options).tidy()
    fit = pf.fepois if family == "poisson" else pf.feols
    return fit(_pythonic(formula), df, **options).tidy()


def hea(formula, df, family):
    import hea

    if family == "gaussian":
        return hea.models.lm(formula, df)
    return hea.models.glm(formula, df, family=getattr(hea.family, family.title())())


def hea_table(fit):
    return pd.DataFrame(zip(fit.bhat.row(0), fit.se_bhat.row(0)), index=fit.bhat.columns)


def polars_ds(formula, df):
    import polars as pl
    import polars_ds as pds

    def columns(term):
        """The expressions that a user writes in place of a formula's term."""
        if ":" in term:
            left, right = map(columns, term.split(":"))
            return {f"{a}:{b}": left[a] * right[b] for a in left for b in right}
        if term.startswith("log("):
            return {term: pl.col(term[4:-1]).log()}
        if term.endswith("^2)"):
            return {term: pl.col(term[2:-3]) ** 2}
        if schema[term].is_numeric():
            return {term: pl.col(term)}
        levels = sorted(df[term].unique())[1:]
        return {term + level: (pl.col(term) == level).cast(float) for level in levels}

    response, terms = _split(formula)
    schema = df.schema
    if any(df.null_count().row(0)):
        df = df.drop_nulls()
    design = [column.alias(name) for term in terms for name, column in columns(term).items()]
    report = pds.lin_reg_report(*design, target=columns(response)[response], add_bias=True)
    return df.select(report.alias("report")).unnest("report")

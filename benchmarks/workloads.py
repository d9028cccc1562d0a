"""The workloads of `make bench`, and the code that each tool runs for them.

Code sees the formula `f`, the `family`, the data's `path`, the loaded frame `df`, and what
calls.py or calls.R defines.
"""

from dataclasses import dataclass, replace

from benchmarks.datasets import Data


@dataclass(frozen=True)
class Tool:
    language: str
    call: str  # the only part that is timed
    answer: str  # turns `result` into labelled rows that every tool should agree on
    prepare: str = ""
    reader: str = "read_pandas"
    absorbs: bool = False  # takes g and h as fixed effects, and reports nothing on them
    r_names: bool = False  # must give exactly the rows that R gives


@dataclass(frozen=True)
class Workload:
    title: str
    data: Data
    formula: str
    target: float | None
    tools: dict[str, Tool]
    outside: tuple[str, ...] = ()  # timed, but not held against the target
    peak_limit_mb: int | None = None


def python(call, answer="result.iloc[:, :2]", **options):
    return Tool("python", call, answer, **options)


def ours(call, answer="result.iloc[:, :2]", prepare=""):
    return python(call, answer, prepare=f"import hatmatrix as hm\n{prepare}", r_names=True)


def r(call, answer="result[, 1:2]", prepare="", **options):
    return Tool("R", call, answer, f"f = as.formula(f)\n{prepare}", "read_frame", **options)


def numeric(count):
    return "y ~ " + " + ".join(f"x{j}" for j in range(count))


LINEAR = {
    "hatmatrix": ours("hm.lm(f, df).summary().coefficients"),
    "R": r("fit_base(f, df, family)"),
    "speedglm": r("fit_speedglm(f, df, family)"),
    "fixest": r("fit_fixest(f, df, family)", absorbs=True),
    "statsmodels": python("statsmodels_formula(f, df, family)"),
    # glum inflates every variance by n / (n - p).
    "glum": python(
        "glum(f, df, family)", "result.iloc[:, :2] * [1, np.sqrt(1 - len(result) / len(df))]"
    ),
    "pyfixest": python("pyfixest(f, df, family)", absorbs=True),
    "hea": python("hea(f, df, family)", "hea_table(result)", reader="read_polars"),
    "polars-ds": python(
        "polars_ds(f, df)",
        "result.to_pandas().set_index('features').iloc[:, :2]",
        reader="read_polars",
    ),
}
GENERALIZED = {name: tool for name, tool in LINEAR.items() if name != "polars-ds"} | {
    "hatmatrix": ours("hm.glm(f, df, family).summary().coefficients")
}
# On many rows of plain numbers, statsmodels is much faster without its formulas.
ARRAYS = {"statsmodels": python("statsmodels_arrays(f, df, family)")}

MATRICES = "x = as.matrix(df[names(df) != 'y']); y = df$y"
CONSTANTS = "constants = 10^seq(0, -3, length.out = 200)"
RIDGE = {
    "hatmatrix": ours(
        "hm.lm(f, df).ridge_trace(constants).coef",
        "result.sort_index(ascending=False).T",
        "constants = np.logspace(-3, 0, 200)",
    ),
    "R": r(
        "MASS::lm.ridge(f, df, lambda = nrow(df) * constants)",
        "result$coef / spread(df$y)",
        CONSTANTS,
    ),
    "glmnet": r(
        "ridge_glmnet(x, y, constants)",
        "result$beta * apply(x, 2, spread) / spread(y)",
        f"{MATRICES}; {CONSTANTS}",
    ),
}
STEP = {
    "hatmatrix": ours("hm.lm(f, df).step(direction='backward', trace=False).params", "result"),
    "R": r("coef(step(lm(f, df), direction = 'backward', trace = 0))", "result"),
    "leaps": r("step_leaps(x, y)", "result", MATRICES, r_names=True),
}
INFLUENCE = {
    "hatmatrix": ours(
        "hm.lm(f, df).influence_measures()", "result.head(1000).drop(columns='inf').T"
    ),
    "R": r("influence.measures(lm(f, df))", "t(head(result$infmat, 1000))"),
}
FILES = {
    "hatmatrix": ours("hm.lm(f, path).summary().coefficients"),
    "biglm": r("fit_biglm(f, path)"),
}
DASK = FILES | {
    "hatmatrix": ours(
        "hm.lm(f, dd.read_parquet(path)).summary().coefficients",
        prepare="import dask.dataframe as dd; client = start_cluster()",
    )
}

PARQUET = Data(20_000_000, 9, storage="parquet")
WORKLOADS = {
    "small": Workload("100 × 3", Data(100, 3), numeric(3), 2, LINEAR, ("polars-ds", "glum")),
    "tall": Workload("1,000,000 × 20", Data(1_000_000, 20), numeric(20), 3, LINEAR | ARRAYS),
    "wide": Workload("50,000 × 400", Data(50_000, 400), numeric(400), 2, LINEAR | ARRAYS),
    "factors": Workload(
        "1,000,000 rows, 5 numeric + g (50) + h (10) + h:x0",
        Data(1_000_000, 5, (50, 10)),
        numeric(5) + " + h:x0 + g + h",
        4,
        LINEAR,
    ),
    "logit": Workload(
        "1,000,000 × 20",
        Data(1_000_000, 20, family="binomial"),
        numeric(20),
        3,
        GENERALIZED | ARRAYS,
    ),
    "poisson": Workload(
        "500,000 rows, 5 numeric + g + h",
        Data(500_000, 5, (50, 10), family="poisson"),
        numeric(5) + " + g + h",
        2,
        GENERALIZED,
    ),
    "ridge": Workload("200,000 × 50, 200 values of c", Data(200_000, 50), numeric(50), 10, RIDGE),
    "step": Workload("backward, 50,000 × 40", Data(50_000, 40, idle=20), numeric(40), 4, STEP),
    "influence": Workload("300,000 × 10", Data(300_000, 10), numeric(10), 4, INFLUENCE),
    "messy": Workload(
        "1,000,000 rows as from a CSV: text, integers, gaps, transforms",
        Data(1_000_000, 3, (50, 10), shape="csv"),
        "log(y) ~ x0 + x1 + x2 + I(x2^2) + log(income) + age + visits + g + h",
        4,
        LINEAR,
    ),
    "parquet": Workload("20,000,000 × 10 in files", PARQUET, numeric(9), 4, FILES, (), 600),
    "csv": Workload(
        "2,000,000 × 10 in files",
        replace(PARQUET, rows=2_000_000, storage="csv"),
        numeric(9),
        4,
        FILES,
    ),
    "dask": Workload("the Parquet files on two workers", PARQUET, numeric(9), None, DASK),
}

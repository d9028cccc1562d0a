"""What R writes, read_table reads back as the same table."""

import io
import subprocess
from datetime import date

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hatmatrix.data.files import read_table
from hatmatrix.errors import DataError

pytestmark = pytest.mark.r


def cells(column):
    return [None if pd.isna(value) else value for value in column]


R_SCRIPT = r"""
d <- data.frame(x = c(1.5, NA, -1e-300), i = c(1L, NA, 3L), b = c(TRUE, NA, FALSE),
                s = c('a "q", b', NA, "c\\d; it's"), k = c("\uD55C\uAE00", "None", "null"),
                row.names = c("one", "t wo", "03"))
write.csv(d, "comma.csv"); write.csv2(d, "semicolon.csv"); write.table(d, "space.txt")
write.table(d, "tab.tsv", sep = "\t"); write.table(d, "short.csv", sep = ",")
write.table(d, "decimal.txt", dec = ","); write.table(d, "blank.tsv", sep = "\t", col.names = NA)
saveRDS(d, "d.rds"); saveRDS(d, "xz.rds", compress = "xz"); saveRDS(d, "v2.RDS", version = 2)
fit <- lm(mpg ~ wt, mtcars); f <- function(x) x
save(fit, d, f, file = "one.RData"); save(d, mtcars, file = "two.rda"); saveRDS(fit, "fit.rds")
write.table(data.frame(x = c(2.5, 3.5)), "numbered.txt")
saveRDS(as.matrix(mtcars), "matrix.rds")
saveRDS(data.frame(a = 1, a = 2, check.names = FALSE), "twice.rds")
typed <- data.frame(
  f = factor(c("lo", NA, "hi"), c("lo", "mid", "hi")), o = ordered(c("a", "b", "a"), c("b", "a")),
  day = as.Date(c("2020-01-02", NA, "1960-01-01")), s = c("NA", NA, ""), n = 1:3,
  at = as.POSIXct(c("2020-01-02 03:04:05", NA, NA), tz = "Asia/Seoul"))
typed$z <- scale(1:3); typed$l <- list(1, 2:3, "a")
saveRDS(typed, "typed.rds"); saveRDS(typed[0, 1:5], "empty.rds")
long <- data.frame(x = sort(200:1 + 0), s = as.character(1:200 / 2))
long$f <- .Internal(wrap_meta(factor(rep(c("b", "a"), 100), c("b", "a")), 0L, 0L))
saveRDS(long, "altrep.rds")
"""


@pytest.fixture(scope="module")
def from_r(tmp_path_factory):
    folder = tmp_path_factory.mktemp("r")
    (folder / "write.R").write_text('invisible(Sys.setlocale("LC_CTYPE", "C.UTF-8"))' + R_SCRIPT)
    subprocess.run(["Rscript", "write.R"], cwd=folder, check=True)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        *["comma.csv", "semicolon.csv", "space.txt", "tab.tsv", "short.csv", "decimal.txt"],
        *["blank.tsv", "d.rds", "xz.rds", "v2.RDS", "one.RData"],
    ],
)
def test_what_r_writes_reads_back(from_r, name):
    frame = read_table(from_r / name)
    assert frame.index.tolist() == ["one", "t wo", "03"]
    assert {column: cells(frame[column]) for column in frame} == {
        "x": [1.5, None, -1e-300],
        "i": [1, None, 3],
        "b": [True, None, False],
        "s": ['a "q", b', None, "c\\d; it's"],
        "k": ["한글", "None", "null"],
    }
    assert_frame_equal(read_table(io.BytesIO((from_r / name).read_bytes())), frame)


def test_rs_default_row_names_count_from_one(from_r):
    assert read_table(from_r / "numbered.txt")["x"].to_dict() == {1: 2.5, 2: 3.5}
    assert read_table(from_r / "typed.rds", columns=["n"])["n"].to_dict() == {1: 1, 2: 2, 3: 3}


def test_r_types_are_kept(from_r):
    frame = read_table(from_r / "typed.rds", columns=["f", "o", "day", "at", "s", "z"])
    assert frame["f"].cat.categories.tolist() == ["lo", "mid", "hi"]
    assert frame["o"].cat.categories.tolist() == ["b", "a"]
    assert (frame["f"].cat.ordered, frame["o"].cat.ordered) == (False, True)
    assert {name: cells(frame[name]) for name in frame} == {
        "f": ["lo", None, "hi"],
        "o": ["a", "b", "a"],
        "day": pd.array([date(2020, 1, 2), None, date(1960, 1, 1)], "date32[pyarrow]"),
        "at": [pd.Timestamp("2020-01-02 03:04:05", tz="Asia/Seoul"), None, None],
        "s": ["NA", None, ""],
        "z": [-1, 0, 1],
    }


def test_a_matrix_reads_as_its_data_frame(from_r):
    mtcars = read_table(from_r / "two.rda", name="mtcars")
    assert mtcars.loc["Valiant", "wt"] == 3.46
    assert_frame_equal(read_table(from_r / "matrix.rds"), mtcars)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("two.rda", "name=: 'd', 'mtcars'"),
        ("fit.rds", "name=: 'model'"),
        ("twice.rds", "2 columns named 'a'"),
        ("typed.rds", "column 'l' is a list"),
    ],
)
def test_refuses_r_files(from_r, name, message):
    with pytest.raises(DataError, match=message):
        read_table(from_r / name)


def test_vectors_that_r_stores_compactly(from_r):
    frame = read_table(from_r / "altrep.rds")
    assert frame.iloc[2].tolist() == [3, "1.5", "b"]
    assert frame["f"].cat.categories.tolist() == ["b", "a"]


def test_a_data_frame_without_rows(from_r):
    assert read_table(from_r / "empty.rds").shape == (0, 5)

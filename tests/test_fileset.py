"""A FileSet streams the table that its files hold, however they split it."""

import io
import os
import pickle
import subprocess
import sys
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from hatmatrix.data import fileset
from hatmatrix.data.files import read_table
from hatmatrix.data.fileset import FileSet
from hatmatrix.errors import DataError

WRITERS = {
    "parquet": lambda frame, path: frame.to_parquet(path, index=False),
    "feather": lambda frame, path: frame.reset_index(drop=True).to_feather(path),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.xz": lambda frame, path: frame.to_csv(path, sep=";", decimal=",", na_rep="NA"),
    "txt": lambda frame, path: frame.to_csv(path, sep=" ", index=False, na_rep="NA"),
}


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(fileset, "CHUNK_ROWS", 40)


def write(folder, **texts):
    for name, text in texts.items():
        (folder / f"{name}.csv").write_text(text)


def values(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


def streamed(files, columns):
    chunks = [values(chunk) for chunk in files.chunks(columns)]
    return {name: [value for chunk in chunks for value in chunk[name]] for name in columns}


@pytest.mark.parametrize("suffix", WRITERS)
@pytest.mark.parametrize("cuts", [[0, 600], [0, 0, 1, 90, 90, 599, 600], range(0, 601, 50)])
def test_chunks_add_up_to_the_table_whatever_the_split(tmp_path, suffix, cuts):
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "y": random.normal(size=600),
            "late": np.r_[np.full(300, np.nan), random.normal(size=300)],
            "g": [None] * 100 + ["a", 'b "c"\nd'] * 249 + ["a", "last"],
            "b": random.random(600) < 0.5,
        }
    )
    for i, (start, stop) in enumerate(pairwise(cuts)):
        WRITERS[suffix](table.iloc[start:stop, :: (-1) ** i], tmp_path / f"part{i}.{suffix}")
    (tmp_path / f"part99.{suffix}").touch()
    files = pickle.loads(pickle.dumps(FileSet(tmp_path / f"*.{suffix}")))
    assert files.names == list(table)
    assert streamed(files, files.names) == values(table)
    for columns in (["late", "y"], []):
        chunks = list(files.chunks(columns))
        assert all(isinstance(chunk.index, pd.RangeIndex) for chunk in chunks)
        assert all(0 < len(chunk) <= 50 for chunk in chunks)
        assert_frame_equal(pd.concat(chunks), table[columns], check_column_type=False)


def test_integers_in_one_place_and_floats_in_another(tmp_path):
    write(tmp_path, a="x;k\n" + "1;a\n" * 500 + "2,5;a\n", b="x\tk\n3\tb\n")
    assert streamed(FileSet(tmp_path), ["x"]) == {"x": [1] * 500 + [2.5, 3]}


def test_factors_are_categorical_only_where_declared(tmp_path):
    frame = pd.DataFrame({"f": pd.Categorical(["lo"] * 99, ["lo", "hi"]), "s": "a"})
    frame.to_parquet(tmp_path / "a.parquet")
    chunks = list(FileSet(tmp_path).chunks(["f", "s"]))
    assert [chunk["f"].cat.categories.tolist() for chunk in chunks] == [["lo", "hi"]] * 3
    assert not any(isinstance(chunk["s"].dtype, pd.CategoricalDtype) for chunk in chunks)


@pytest.mark.parametrize(("a", "b"), [("01", "x"), ("x", "01")])
def test_numbers_here_and_words_there_are_refused(tmp_path, a, b):
    write(tmp_path, a=f"g,y\n{a},1\n", b=f"g,y\nNA,1\n{b},2\n")
    with pytest.raises(DataError, match=r"a\.csv \(row 1 .*b\.csv \(row 2 .*text=\['g'\]"):
        list(FileSet(tmp_path).chunks(["g"]))
    assert streamed(FileSet(tmp_path, text=["g"]), ["g"]) == {"g": [a, None, b]}
    assert streamed(FileSet(tmp_path), ["y"]) == {"y": [1, 1, 2]}


def test_a_stray_word_is_reported_with_its_row_in_its_file(tmp_path):
    rows = "".join(f"{i},a\n" for i in range(100, 400))
    write(tmp_path, a="x,k\n" + rows, b="x,k\n" + rows + "oops,a\n" + rows)
    with pytest.raises(DataError, match=r"b\.csv, row 301, column 'x': 'oops'"):
        list(FileSet(tmp_path).chunks(["x"]))


def test_locations(tmp_path, monkeypatch):
    folder = tmp_path / "data [1]"
    folder.mkdir()
    write(folder, p10="x\n10\n", p2="x\n2\n", _log="z\n0\n")
    (folder / "notes.md").write_text("notes")
    monkeypatch.chdir(folder)
    sets = [FileSet(folder), FileSet("p*.csv"), FileSet(["p2.csv", folder / "p10.csv"])]
    monkeypatch.chdir(tmp_path)
    for files in sets:
        assert files.paths == [str(folder / "p2.csv"), str(folder / "p10.csv")]
        assert files.size == 9
        assert streamed(files, ["x"]) == {"x": [2, 10]}
    assert streamed(FileSet(folder / "p2.csv"), ["x"]) == values(read_table(folder / "p2.csv"))


def test_refusals(tmp_path):
    write(tmp_path, a="x,y\n1,2\n", b="x,z\n1,2\n", empty="")
    (tmp_path / "c.rds").write_text("R")
    for place, message in [
        ("?.csv", r"b\.csv does not have the columns of .*a\.csv: it lacks 'y' and adds 'z'"),
        ("*.parquet", "No file matches"),
        ("none.csv", "no such file"),
        ("empty.csv", "every file is empty"),
        ("c.rds", "cannot be read in chunks"),
    ]:
        with pytest.raises(DataError, match=message):
            FileSet(tmp_path / place)
    with pytest.raises(DataError, match="no column 'X'"):
        FileSet(tmp_path / "a.csv").chunks(["X"])
    with pytest.raises(DataError, match="Did you mean 'sep'"):
        FileSet(tmp_path / "a.csv", seps=";")


CHANGES = {
    r"b\.csv has changed": lambda folder: os.utime(folder / "b.csv", (0, 0)),
    r"b\.csv has vanished": lambda folder: (folder / "b.csv").unlink(),
    r"c\.csv has appeared": lambda folder: write(folder, c="x\n3\n"),
}


@pytest.mark.parametrize("message", CHANGES)
def test_changed_files_are_noticed_during_a_pass_and_before_the_next(tmp_path, message):
    write(tmp_path, a="x\n" + "1\n" * 500, b="x\n2\n")
    files = FileSet(tmp_path / "*.csv")
    under_way = files.chunks(["x"])
    next(under_way)
    CHANGES[message](tmp_path)
    with pytest.raises(DataError, match=message):
        list(under_way)
    with pytest.raises(DataError, match=message):
        files.chunks(["x"])


@pytest.mark.parametrize(
    ("terminal", "delay", "shown"), [(True, 0, True), (True, 60, False), (False, 0, False)]
)
def test_progress_shows_on_a_terminal_after_a_delay(tmp_path, monkeypatch, terminal, delay, shown):
    class Screen(io.StringIO):
        def isatty(self):
            return terminal

    write(tmp_path, a="x\n1\n")
    monkeypatch.setattr(sys, "stderr", screen := Screen())
    monkeypatch.setattr(fileset, "PROGRESS_DELAY_SECONDS", delay)
    list(FileSet(tmp_path).chunks(["x"]))
    assert ("Reading" in screen.getvalue()) == shown


def test_an_abandoned_pass_lets_python_exit_cleanly(tmp_path):
    write(tmp_path, a="x\n1\n", b="x\n2\n", c="x\n3\n")
    code = "from hatmatrix.data.fileset import FileSet; c = FileSet('.').chunks(['x']); next(c)"
    run = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, timeout=60
    )
    assert (run.returncode, run.stderr) == (0, b"")

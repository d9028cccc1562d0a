"""read_table gives the table that was saved, or says why it cannot."""

import bz2
import datetime
import decimal
import gzip
import io
import lzma
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from hatmatrix.data import delimited
from hatmatrix.data.files import column_names, read_table
from hatmatrix.errors import DataError, DataWarning

pytestmark = pytest.mark.filterwarnings("error::hatmatrix.errors.DataWarning")

CSV = "y,키,g\n1.5,170,a\n-2.25,165,서울 역\n3.0,180,None\n"
TABLE = pd.DataFrame({"y": [1.5, -2.25, 3.0], "키": [170, 165, 180], "g": ["a", "서울 역", "None"]})
NUMBERS = "y,x\n" + "".join(f"{i}.5,{i}\n" for i in range(300))


@pytest.fixture
def save(tmp_path):
    def write(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


def cells(column):
    return [None if pd.isna(value) else value for value in column]


SAME_TABLE = {
    "clean": CSV,
    "byte-order mark": "\ufeff" + CSV,
    "windows lines": CSV.replace("\n", "\r\n"),
    "mac lines": CSV.replace("\n", "\r"),
    "no last line end": CSV[:-1],
    "tabs": CSV.replace(",", "\t"),
    "bars": CSV.replace(",", "|"),
    "semicolons": CSV.replace(",", ";"),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV.replace(",", "\t").replace(".", ","),
    "excel's hint": "sep=;\n" + CSV.replace(",", ";"),
    "title": "Heights of 2024\n\n" + CSV,
    "title of many commas": "a, b, c, d, e\n" + CSV,
    "title as a spreadsheet saves it": "Heights,,\n,,\n" + CSV,
    "export details": "Exported,2024-01-02\nRows,3\n\n" + CSV,
    "comments": "# made by hand\n# on Monday\n" + CSV,
    "group names": ",Body,\n" + CSV,
    "blank lines": "\n\n" + CSV.replace("a\n", "a\n\n   \n") + "\n\n",
    "bare separators": CSV.replace("a\n", "a\n,,\n") + ",,\n",
    "padded header": CSV.replace("y,키,g", " y ,키 ,g "),
    "padded values": CSV.replace(",", ", "),
    "padded quotes": CSV.replace(",", ", ").replace("서울 역", '"서울 역"'),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators under the header": CSV.replace("\n", ",\n").replace("g,", "g"),
    "all quoted": '"' + CSV.replace(",", '","').replace("\n", '"\n"')[:-1],
    "aligned": '    y   키 g\n  1.5  170 a\n-2.25\t165 "서울 역"\n  3.0  180 None  \n',
}


@pytest.mark.parametrize("content", SAME_TABLE.values(), ids=SAME_TABLE)
def test_files_as_people_save_them_give_the_clean_table(save, content):
    path = save(content, "DATA.TXT")
    assert_frame_equal(read_table(path), TABLE)
    assert_frame_equal(read_table(path, columns=["g", "y"]), TABLE[["g", "y"]])
    assert column_names(path) == ["y", "키", "g"]


def zipped(content, names=("data.csv", "__MACOSX/._data.csv")):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, content)
    return buffer.getvalue()


def written(method, frame=TABLE, **options):
    getattr(frame, method)(buffer := io.BytesIO(), **options)
    return buffer.getvalue()


FORMATS = {
    "a.CSV": lambda: CSV.encode(),
    "a.csv.gz": lambda: gzip.compress(CSV.encode()),
    "a.csv.bz2": lambda: bz2.compress(CSV.encode()),
    "a.csv.xz": lambda: lzma.compress(CSV.encode()),
    "a.zip": lambda: zipped(CSV),
    "a.PARQUET": lambda: written("to_parquet"),
    "a.feather": lambda: written("to_feather"),
    "a.xlsx": lambda: written("to_excel", index=False, startrow=2, startcol=1),
}


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_by_path_and_as_a_stream(save, name):
    content = FORMATS[name]()
    path = save(content, name)
    assert_frame_equal(read_table(path), TABLE)
    assert_frame_equal(read_table(io.BytesIO(content)), TABLE)
    assert_frame_equal(read_table(path, row_names="g"), TABLE.set_index("g"))
    assert read_table(path, row_names=True).index.astype(float).tolist() == [1.5, -2.25, 3.0]
    assert column_names(path, row_names=True) == ["키", "g"]
    assert read_table(path, text="키")["키"].tolist() == ["170", "165", "180"]


@pytest.mark.parametrize("name", [name for name in FORMATS if name != "a.CSV"])
def test_a_file_cut_short_is_refused(save, name):
    with pytest.raises(DataError, match=f"{name} cannot be read"):
        read_table(save(FORMATS[name]()[:-20], name))


def test_the_result_can_be_edited(save):
    frame = read_table(save(CSV))
    frame.loc[0, "y"] = 9.0
    assert frame["y"].tolist() == [9.0, -2.25, 3.0]


@pytest.mark.parametrize(("sep", "mark"), [(",", "."), (";", ","), ("  ", ".")])
def test_floats_are_read_to_the_last_bit(save, sep, mark):
    random = np.random.default_rng(0)
    values = (random.normal(size=2000) * 10.0 ** random.integers(-300, 300, 2000)).tolist()
    lines = [f"{value!r}{sep}1\n".replace(".", mark) for value in values]
    assert read_table(save(f"x{sep}k\n" + "".join(lines), "a.txt"))["x"].tolist() == values


def test_missing_values_logicals_and_words(save):
    frame = read_table(save("x,b,s,sex,e\nNA,TRUE,null,F,\n Inf,NA,NA,F,NA\n+2,FALSE,nan,F,\n"))
    assert cells(frame["x"]) == [None, np.inf, 2]
    assert frame["b"].dtype == "boolean"
    assert cells(frame["b"]) == [True, None, False]
    assert cells(frame["s"]) == ["null", None, "nan"]
    assert cells(frame["sex"]) == ["F"] * 3
    assert frame["e"].isna().all()


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("x,k\n-999,a\n2,b\n", {"na_values": [-999]}, [None, 2]),
        ("x,k\nNA,1\nEU,2\n", {"na_values": []}, ["NA", "EU"]),
        ("x,k\n01,a\n1,b\n", {"text": ["x"]}, ["01", "1"]),
        ('x,k\n"1,200.5",a\n3,b\n', {"thousands": ","}, [1200.5, 3]),
        ("x;k\n1.200;a\n3;b\n", {"thousands": "."}, [1200, 3]),
        ("x;k\n1.200;a\n3;b\n", {"decimal": "."}, [1.2, 3]),
        ("x;k\n1,200;a\n3;b\n", {}, [1.2, 3]),
        ("x;k\n1\u00a0200,5;a\n3,5;b\n", {"thousands": " "}, [1200.5, 3.5]),
        ("x\n1,5\n2,5\n", {"sep": ";"}, [1.5, 2.5]),
        ("x\nNew York\nSan Jose\n", {}, ["New York", "San Jose"]),
        ("a,b\n1,2\nx,k\n3,4\n", {"skip": 2}, [3]),
        ("x,2019,2020\na,1.5,2.5\nb,2.5,1.5\n", {}, ["a", "b"]),
        ("x,0.5\n1,2\n", {"header": True}, [1]),
        ('k,x\n1,"a\nb"\n2,5" pipe\n', {}, ["a\nb", '5" pipe']),
        ('x,k\n"c:\\",1\n"d",2\n', {}, ["c:\\", "d"]),
        ("x,k,k\n1,2,3\n", {"columns": ["x"]}, [1]),
        ("x,k", {}, []),
        ('"x"\n1,5\nNA\n2\n', {}, [1.5, None, 2]),
        ('"x";"b c"\n"1";"d e";"f"\n', {}, ["d e"]),
        ("x,k\na ,1\n a,2\n", {}, ["a", "a"]),
        ('"x","k"\n"a ",1\n"a",2\n', {}, ["a ", "a"]),
        ("x,g,h\na,,\nb,c,d\ne,f,g\n", {}, ["a", "b", "e"]),
        ("x,g,y\na,,\n\nb,c,\nd,e,2020\n", {}, ["a", "b", "d"]),
    ],
)
def test_reads(save, content, options, expected):
    assert cells(read_table(save(content), **options)["x"]) == expected


def test_a_table_without_a_header_gets_rs_names(save):
    frame = read_table(save("  19.5  43\n  24.7  49\n", "CH07TA01.txt"))
    assert frame.to_dict("list") == {"V1": [19.5, 24.7], "V2": [43, 49]}


@pytest.mark.parametrize("encoding", ["cp949", "utf-16"])
def test_another_encoding_is_refused_until_it_is_named(save, encoding):
    path = save(CSV.encode(encoding))
    with pytest.raises(DataError, match=r"data\.csv is not text.*encoding="):
        read_table(path)
    assert_frame_equal(read_table(path, encoding=encoding), TABLE)


REFUSED = [
    ("", {}, "is empty"),
    (NUMBERS + "n/a,1\n", {}, r"row 301, column 'y': 'n/a'.*na_values=\['NA', 'n/a'\]"),
    (NUMBERS + "1,$5\n", {}, r"row 301, column 'x': '\$5' is not a plain number"),
    (NUMBERS + "\n1,2,3\n", {}, "line 303 has 3 values instead of 2"),
    (NUMBERS + "1\n", {}, "line 302 has 1 value"),
    (NUMBERS + '1,"2\n3,4\n', {"columns": ["y"]}, "line 302 has a quotation mark"),
    (NUMBERS.encode() + b"1,\xe9\n", {}, "encoding="),
    ("y,x\n" + "1,.\n" * 400 + NUMBERS[4:], {}, "row 1, column 'x': '.'"),
    ('x,k\n"1,200",a\n3,b\n', {}, "row 1, column 'x'.*decimal=',' or thousands=','"),
    ('x,k\n"1,20",a\n3,b\n', {"thousands": ","}, "'1,20' is not a plain number"),
    ("x;k\n1.200;a\n3;b\n", {}, "'1.200' may mark decimals or thousands"),
    ("x\tk\n1,200\ta\n3\tb\n", {}, "'1,200' may mark decimals or thousands"),
    ("x\n1,5\n2,5\n", {}, "row_names=True.*sep="),
    ("1,2\n3,4\n", {}, "header=True or header=False"),
    ("a,b\n1,2,3,4\n5,6,7,8\n9,1,2,3\n", {}, "line 1 has 2 names for 4 columns"),
    ('"g" "t"\n"a" 2020-01-02 03:04:05\n"b" 2020-01-02 03:04:06\n', {}, "write.csv"),
    ("x,x \n1,2\n", {}, "2 columns named 'x'"),
    (CSV, {"columns": ["Y"]}, "no column 'Y'. Did you mean 'y'"),
    (CSV, {"text": ["nope"]}, "no column 'nope'"),
    (CSV, {"sep": ";;"}, "sep=';;' must be"),
    (CSV, {"skip": -1}, "skip=-1 must be"),
    (CSV, {"encoding": "klingon"}, "encoding='klingon' must be"),
    (CSV, {"sheet": 1}, "sheet= does not apply to delimited files"),
    (zipped(CSV, ["a.csv", "b.csv"]), {}, "holds 2 files"),
]


@pytest.mark.parametrize(("content", "options", "message"), REFUSED, ids=[r[2] for r in REFUSED])
@pytest.mark.parametrize("block_bytes", [500, delimited.BLOCK_BYTES])
def test_refuses(save, monkeypatch, block_bytes, content, options, message):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block_bytes)
    with pytest.raises(DataError, match=message):
        read_table(save(content), **options)


def test_refuses_what_is_not_a_local_file(tmp_path):
    for source, message in [
        (tmp_path / "none.csv", "no such file"),
        (tmp_path, "is a folder"),
        ("file:///data.csv", "is a URL"),
        (io.StringIO(CSV), "binary mode"),
        (3, "not int"),
    ]:
        with pytest.raises(DataError, match=message):
            read_table(source)


def test_a_stray_word_in_an_unused_column_does_no_harm(save):
    path = save(NUMBERS + "n/a,300\n")
    assert column_names(path) == ["y", "x"]
    assert read_table(path, columns=["x"])["x"].tolist() == list(range(301))


def test_a_word_among_few_numbers_is_a_level_with_a_warning(save):
    with pytest.warns(DataWarning, match="row 3, column 'dose': 'none'"):
        frame = read_table(save("dose,y\n1,1\n02,2\nnone,3\n"))
    assert frame["dose"].tolist() == ["1", "02", "none"]


def test_a_row_is_kept_if_only_the_chosen_columns_are_empty(save):
    assert cells(read_table(save("x,k\n1,a\n,b\n,\n2,c\n"), columns=["x"])["x"]) == [1, None, 2]


@pytest.mark.parametrize("method", ["to_parquet", "to_feather"])
def test_columnar_files_keep_factors_and_the_index(save, method):
    frame = pd.DataFrame(
        {
            "f": pd.Categorical(["lo", None, "hi"], ["lo", "mid", "hi"], ordered=True),
            "k": pd.Categorical([8, 4, 8]),
            "b": pd.array([True, None, False]),
        },
        index=["p", "q", "r"],
    )
    assert_frame_equal(read_table(save(written(method, frame), "table")), frame)


def test_parquet_decimals_become_floats(tmp_path):
    pq.write_table(pa.table({"x": [decimal.Decimal("0.3"), None]}), tmp_path / "a.parquet")
    assert cells(read_table(tmp_path / "a.parquet")["x"]) == [0.3, None]


def test_workbook_sheets_titles_and_dates(tmp_path):
    book = openpyxl.Workbook()
    sheet = book.create_sheet("자료")
    day = datetime.datetime(2024, 1, 2)
    for row in [["Survey"], [], ["x ", "day", "b"], [0.1, day, True], [], ["NA", None, False]]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    for choice in ["자료", 2, "2"]:
        frame = read_table(path, sheet=choice)
        assert {name: cells(frame[name]) for name in frame} == {
            "x": [0.1, None],
            "day": [day, None],
            "b": [True, False],
        }
    with pytest.raises(DataError, match=r"does not seem to hold the table.*sheet=.*자료"):
        read_table(path)
    with pytest.raises(DataError, match="no sheet 3"):
        read_table(path, sheet=3)

"""Spreadsheets, compressed files and folders give the table that one CSV file would."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd

import openpyxl
import pytest

from striosome import InputError
from striosome.io.table_files import read_table
from striosome.io.table_parts import read_parts

CSV = "subject,a\nann,1.125\nbob,500\n"
COLUMNS = {"subject": ["ann", "bob"], "a": ["1.125", "500"]}
ROWS = [["Subject", "A"], ["ann", 1.125], ["bob", 500]]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def folder(path, files):
    for name, text in files.items():
        (path / name).parent.mkdir(exist_ok=True)
        (path / name).write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize(
    ("suffix", "library"), [("gz", gzip), ("BZ2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_a_compressed_table_is_read_whole_and_within_the_limit(tmp_path, suffix, library):
    path = tmp_path / f"a.csv.{suffix}"
    path.write_bytes(library.compress(CSV.encode()))
    assert read_table(path, ["a"]).columns == COLUMNS
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="damaged"):
        read_table(path, ["a"])
    path.write_bytes(library.compress(b"a" * (2**20 + 1)))
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_parts(path, largest=2**20)


def test_a_zip_holds_one_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "w") as archive:
        archive.writestr("a.csv", CSV)
        archive.writestr("__MACOSX/._a.csv", "\0")
    assert read_table(tmp_path / "a.csv.zip", ["a"]).columns == COLUMNS
    with zipfile.ZipFile(tmp_path / "a.csv.zip", "a") as archive:
        archive.writestr("b.csv", CSV)
    with pytest.raises(InputError, match=r"2 files\. Unpack it"):
        read_table(tmp_path / "a.csv.zip", ["a"])


def test_the_sheet_with_the_columns_is_read_and_errors_name_its_row(tmp_path):
    shifted = [[], ["Study\n1"], *([None, *row] for row in [*ROWS, ["cy", "#DIV/0!"]])]
    path = workbook(tmp_path / "a.xlsx", notes=[["Read me"]], data=shifted)
    table = read_table(path, ["subject", "a"])
    assert table.with_rows([0, 1]).numbers("a").tolist() == [1.125, 500]
    with pytest.raises(InputError, match=r"a.xlsx#data, row 6: a must be a number, not '#DIV/0!'"):
        table.numbers("a")
    with pytest.raises(InputError, match="#data has no column b"):
        read_table(path, ["a", "b"])


def test_among_several_sheets_the_user_chooses(tmp_path):
    path = workbook(tmp_path / "a.xlsx", ann=[["a"], [1.125]], bob=[["a"], [500]])
    with pytest.raises(InputError, match=r"Choose one, as in '.*a.xlsx#ann'"):
        read_table(path, ["a"])
    assert read_table(f"{path}#Bob", ["a"]).columns == {"a": ["500"]}
    assert read_table(f"{path}#*", ["subject", "a"]).columns.items() >= COLUMNS.items()
    with pytest.raises(InputError, match="no sheet 'cy'"):
        read_table(f"{path}#cy", ["a"])


def test_a_workbook_that_is_damaged_or_expands_too_far_is_refused(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["a" * 30_000]] * 40)
    with pytest.raises(InputError, match="limit of"):
        read_parts(path, largest=2**20)
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "a"
    book.save(path)
    with pytest.raises(InputError, match="1,048,576 rows by 16,384 columns"):
        read_table(path, ["a"])
    path.write_text(CSV)
    with pytest.raises(InputError, match="no spreadsheet that can be read"):
        read_table(path, ["a"])


@pytest.mark.parametrize(
    ("files", "pattern"),
    [
        (
            {"ann.csv": "a\n1.125", "bob.TSV": "Title\nb\tA\n\t500", "x.pdf": "", "._ann.csv": ""},
            "",
        ),
        ({"ann/dd.csv": "a\n1.125", "bob/dd.csv": "a\n500", "bob/rt.csv": "b\n1"}, "*/dd.csv"),
        ({"1.csv": "subject,a\nann,1.125", "bob.csv": "a\n500"}, "*.csv"),
    ],
)
def test_a_file_without_subjects_is_named_after_its_own(tmp_path, files, pattern):
    table = read_table(folder(tmp_path, files) / pattern, ["subject", "a"])
    assert table.columns.items() >= COLUMNS.items()


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"bob.csv": "a\n1\nlots"}, "bob.csv, line 3: a must be a number"),
        ({"notes.txt": "Read me"}, "notes.txt has no column a.* give a pattern"),
        ({"ann.txt": "a\n1"}, "one table, saved twice"),
        ({"site.csv": "rat,a\nx,1\ny,1"}, "--columns subject=rat.*--columns subject=file"),
    ],
)
def test_a_fault_in_a_folder_names_its_file(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_table(folder(tmp_path, {"ann.csv": "a\n1"} | files), ["subject", "a"]).numbers("a")


@pytest.mark.parametrize(
    "rows",
    [
        'x,"Who are\nyou?",How much?\n"{""ImportId"":""x""}","{""ImportId"":""QID1""}",{}\n',
        "Response ID,Who?,How much?\n",
    ],
)
def test_qualtrics_own_rows_are_no_data(tmp_path, rows):
    folder(tmp_path, {"a.csv": f"ResponseId,subject,a\n{rows}R_1,ann,1.125\nR_2,bob,500"})
    assert read_table(tmp_path / "a.csv", ["a"]).columns.items() >= COLUMNS.items()


def test_a_repeated_column_matters_only_if_it_is_used(tmp_path):
    path = folder(tmp_path, {"a.csv": "a,rt,RT\n1,2,3"}) / "a.csv"
    assert read_table(path, ["a"]).text("a") == ["1"]
    for options in ({"optional": ["rt"]}, {"where": {"rt": 2}}, {"mapping": {"a": "rt"}}):
        with pytest.raises(InputError, match="two columns named 'rt'"):
            read_table(path, ["a"], **options)

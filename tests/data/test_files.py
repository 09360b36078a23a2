"""A file as people save it gives the same table as the clean one, or a clear message."""

import io
import sys
import unicodedata

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import oneprior as op

TABLE = pd.DataFrame(
    {
        "Größe (cm)": [170.5, 182.25, 1650.125, np.nan, 158.0, 175.75, 169.5, 190.0],
        "âge moyen": [31.0, 45, 28, 52, 39, 61, 23, 48],
        "M.F": [-0.25, 1.5, -3.125, 1.234567890123456e-9, 2.0, -1.0, 0.5, 4.0],
        "côté": ["None", "légère", "None", "forte", "légère", "forte", "None", "forte"],
    }
)
CSV = TABLE.to_csv(index=False, lineterminator="\n")
EUROPEAN = TABLE.to_csv(index=False, lineterminator="\n", sep=";", decimal=",")


def read(tmp_path, content, name="data.csv", **options):
    path = tmp_path / name
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return op.read(path, **options)


def assert_table(frame, expected=TABLE):
    frame = frame.reset_index(drop=True)
    pd.testing.assert_frame_equal(frame, expected, check_dtype=False, rtol=1e-15, atol=0)


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        EUROPEAN,
        EUROPEAN.replace("1650,125", "1.650,125"),
        EUROPEAN.replace("1650,125", "1\u202f650,125").replace("-0", "−0"),
        "sep=;\n" + EUROPEAN,
        ("Étude 2019; résultats\n\n" + EUROPEAN.replace("\n", "\r\n")).encode("cp1252"),
        CSV.replace("1650.125", '"1,650.125"'),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.replace(",", "|"),
        CSV.encode("utf-8-sig"),
        CSV.encode("cp1252"),
        CSV.replace("\n", "\r"),
        CSV.replace(",", " ,  "),
        CSV.replace("\n", ",\n") + ",,,,\n,,,,\n",
        CSV.replace("\n", "\n\n", 3) + "   \n\n",
        CSV.replace("\n,52", "\nNA,52"),
        CSV.replace("\n,52", "\n.,52"),
        "Heights, ages and sides\nExported:,Monday\n,,,\n" + CSV,
        'A "title\n' + CSV,
        ",,,,\n" + "".join(f",{line}\n" for line in CSV.splitlines()),
        unicodedata.normalize("NFD", CSV),
        TABLE.to_csv(),
        TABLE.to_csv(index=False, quoting=1, decimal=","),
    ],
    ids=range(23),
)
def test_text_files(tmp_path, content):
    assert_table(read(tmp_path, content))


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(EUROPEAN.encode("cp1252"))))
    assert_table(op.read("-"))


def test_a_workbook_with_a_title_a_margin_and_notes(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.XLSX", engine="openpyxl") as book:
        pd.DataFrame([["Read me"], ["first"]]).to_excel(book, sheet_name="Notes", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=2)
        book.sheets["Data"]["A1"] = "Results"
        book.sheets["Data"]["D5"] = " 31 "
    frame = op.read(tmp_path / "data.XLSX")
    assert_table(frame)
    assert frame.index[0] == 5


def test_a_workbook_with_two_tables_needs_a_sheet(tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        TABLE[:4].to_excel(book, sheet_name="Pilot", index=False)
        TABLE.to_excel(book, sheet_name="Main", index=False)
    with pytest.raises(op.OnePriorError, match=r"'Pilot', 'Main' all hold tables.*--sheet"):
        op.read(tmp_path / "data.xlsx")
    assert_table(op.read(tmp_path / "data.xlsx", sheet="Main"))


def test_parquet(tmp_path):
    assert_table(read(tmp_path, TABLE.to_parquet(), "data.parquet"))


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_value_labels_make_a_factor_only_when_every_value_has_one(tmp_path, suffix):
    frame = pd.DataFrame({"y": [1.5, 2, np.nan, 4], "arm": [2, 1, 2, 1], "score": [1, 2, 3, 5]})
    labels = {"arm": {1: "placebo", 2: "drug"}, "score": {1: "never", 5: "always"}}
    path = tmp_path / f"data.{suffix}"
    getattr(pyreadstat, f"write_{suffix}")(frame, str(path), variable_value_labels=labels)
    arm = pd.Categorical(["drug", "placebo", "drug", "placebo"], ["placebo", "drug"])
    assert_table(op.read(path), frame.assign(arm=arm))


def test_signs_truth_values_and_codes(tmp_path):
    frame = read(
        tmp_path, "share,cost,ok,region\n12%,$5,TRUE,EU\n7.5%,-$6.25,,NA\n1%,$7,false,EU\n"
    )
    expected = {"share": [12, 7.5, 1], "cost": [5, -6.25, 7], "ok": [1, np.nan, 0]}
    assert_table(frame, pd.DataFrame({**expected, "region": ["EU", "NA", "EU"]}))


def test_a_comma_that_could_mean_either_needs_the_option(tmp_path):
    text = "a;b\n1,250;3\n2,500;4\n12,125;5\n"
    with pytest.raises(op.OnePriorError, match=r"column 'a', line 2.*'1,250'.*--decimal"):
        read(tmp_path, text)
    assert read(tmp_path, text, decimal=",")["a"].tolist() == [1.25, 2.5, 12.125]
    assert read(tmp_path, text, decimal=".")["a"].tolist() == [1250, 2500, 12125]


def test_another_code_page_by_name(tmp_path):
    frame = read(tmp_path, "рост,вес\n1,2\n3,5\n".encode("cp1251"), encoding="windows-1251")
    assert list(frame) == ["рост", "вес"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "empty"),
        ("a,b\n", "a.csv", "no rows of data"),
        ("1.5,2\n3,4\n5,6\n", "a.csv", "Add a header"),
        ("a,b,c\n1,2,3\n1,2,5,3\n4,5,6\n7,8,9\n", "a.csv", "Line 3 has more cells"),
        ("a,,c\n1,2,3\n4,5,6\n7,8,8\n", "a.csv", "Column 2 has values but no name"),
        ("a,b\n1,2\n2,3\n4,1\n5,5\n12,11\n", "a.csv", r"line 6\) holds totals"),
        ("g,b\nu,2\nv,3\nTotal,5\n", "a.csv", "holds totals"),
        ("not a workbook", "a.xlsx", "Cannot read .*a.xlsx"),
        ("not columnar", "a.parquet", "Cannot read .*a.parquet"),
        ("not from SPSS", "a.sav", "Cannot read .*a.sav"),
        (bytes(range(256)) * 9 + b"\x81", "a.csv", "not text"),
    ],
)
def test_files_that_hold_no_clear_table(tmp_path, content, name, message):
    with pytest.raises(op.OnePriorError, match=message):
        read(tmp_path, content, name)


def test_a_file_that_is_not_there(tmp_path):
    with pytest.raises(op.OnePriorError, match=r"nothing\.csv: No such file"):
        op.read(tmp_path / "nothing.csv")


@pytest.mark.parametrize("text", [CSV, EUROPEAN])
def test_a_stray_word_is_named_by_its_line_and_only_if_it_is_used(tmp_path, text):
    frame = read(tmp_path, "Title\n\n" + text.replace("158.0", "tall").replace("158,0", "tall"))
    with pytest.raises(op.OnePriorError, match=r"'tall' in column 'Größe \(cm\)', line 8"):
        op.regression("M.F ~ .", frame)
    assert op.regression("M.F ~ âge moyen", frame).n == 8


def test_valid_utf8_is_never_taken_for_a_code_page(tmp_path):
    path = tmp_path / "signs.csv"
    path.write_bytes("x,y\n−1.5,2\n−2,−3\n".encode())
    assert op.read(path).x.tolist() == [-1.5, -2]

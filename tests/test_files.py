"""Messy files give the table that a clean one does, or a message that names the cause."""

import datetime
import gzip
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from pyarrow import feather

from cmitest import InputError
from cmitest.cli.arguments import parse
from cmitest.cli.files import read_table
from cmitest.cli.main import main

USED = ["sun", "rain", "soil"]
DAYS = pd.date_range("2020-01-01", periods=40).repeat(2)


@pytest.fixture
def clean(rng):
    sun, rain = rng.uniform(1, 20, (2, 80)).round(2)
    return pd.DataFrame({"sun": sun, "rain": rain, "soil": rng.choice(["sand", "clay", "loam"], 80), "note": "ok"})


@pytest.fixture
def read(tmp_path):
    def read(content, *flags, name="t.csv", used=USED):
        path = tmp_path / name
        if isinstance(content, pd.DataFrame):
            save(content, path)
        elif callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(parse([str(path), "--pairs", *flags]), used)

    return read


def with_readstat(frame, path):
    if path.suffix == ".xpt":
        pyreadstat.write_xport(frame, str(path), file_format_version=5)
    else:
        pyreadstat.write_sav(frame, str(path))


WRITERS = {
    ".parquet": pd.DataFrame.to_parquet,
    ".xlsx": partial(pd.DataFrame.to_excel, index=False),
    ".feather": lambda frame, path: feather.write_feather(frame, path),
    ".jsonl": partial(pd.DataFrame.to_json, orient="records", lines=True),
    ".dta": partial(pd.DataFrame.to_stata, write_index=False),
    ".xpt": with_readstat,
    ".sav": with_readstat,
    ".csv": partial(pd.DataFrame.to_csv, index=False),
}


def save(frame, path):
    WRITERS[path.suffixes[0]](frame, path)


def text(frame, **options):
    return frame.to_csv(**{"index": False, "lineterminator": "\n", **options})


def cells(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def with_cells(frame, name, values):
    frame = frame.astype({name: object})
    frame.loc[list(values), name] = list(values.values())
    return frame


every_format = pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])


@pytest.mark.parametrize(
    "name", [*(f"t{suffix}" for suffix in WRITERS), "t.csv.gz", "t.csv.bz2", "t.csv.xz", "t.jsonl.gz"]
)
def test_only_the_used_columns_are_read(read, clean, name):
    frame = read(clean, name=name, used=["SOIL ", "sun"])
    assert frame.columns.tolist() == ["sun", "soil"]
    assert cells(frame) == cells(clean[["sun", "soil"]])
    assert cells(read(clean, name=name, used=None)) == cells(clean)
    with pytest.raises(InputError, match="Did you mean 'note'"):
        read(clean, name=name, used=["sun", "notes"])


@pytest.mark.parametrize("suffix", [".feather", ".jsonl", ".dta", ".xpt", ".sav"])
def test_formats_that_are_read_whole(read, clean, monkeypatch, suffix):
    clean.loc[2, "sun"], clean.loc[3, "soil"], clean.loc[4, "rain"] = np.nan, "", -9
    clean.loc[0, "rain"] = 0
    frame = read(clean, "--na", "-9", name=f"t{suffix}")
    assert frame.rain.iloc[0] == 0
    assert frame.isna().idxmax().to_dict() == {"sun": 3, "soil": 4, "rain": 5}
    assert frame.isna().sum().tolist() == [1, 1, 1]
    with pytest.raises(InputError, match="Cannot read"):
        read(text(clean), name=f"t{suffix}")
    monkeypatch.setattr("cmitest.cli.limits.MAX_WHOLE", 100)
    with pytest.raises(InputError, match="format that is read whole"):
        read(clean, name=f"t{suffix}")


@pytest.mark.parametrize("name", ["t.dta", "t.sav"])
def test_value_labels(read, clean, name):
    frame = clean.assign(soil=[1, 2, 3, 4] * 20, rain=[99, *range(79)])
    labels = {"soil": dict(enumerate(["sand", "clay", "loam", "peat"], 1)), "rain": {99: "refused"}}

    def write(path):
        if name == "t.dta":
            frame.to_stata(path, value_labels=labels)
        else:
            pyreadstat.write_sav(frame, str(path), variable_value_labels=labels)

    with pytest.raises(InputError, match="'refused' among its numbers"):
        read(write, name=name)
    found = read(write, "--na", "refused", name=name)
    assert cells(found[["rain"]]) == [[None], *([number] for number in range(79))]
    assert found.soil.tolist() == ["sand", "clay", "loam", "peat"] * 20
    assert not found.soil.cat.ordered


def test_text_among_the_numbers_of_json(read, clean):
    content = with_cells(clean, "rain", {4: "n/a"})
    with pytest.raises(InputError, match="'n/a' among its numbers, in row 5"):
        read(content, name="t.jsonl")
    assert read(content, "--na", "n/a", name="t.jsonl").rain.dropna().tolist() == clean.rain.drop(4).tolist()


def test_json_does_not_guess_at_dates(read, clean):
    with pytest.raises(InputError, match="--date-format"):
        read(clean.assign(date=DAYS.strftime("%m/%d/%Y")), name="t.jsonl", used=None)


def test_a_folder_of_parquet(read, clean):
    frame = read(lambda path: clean.to_parquet(path, partition_cols=["soil"]), name="parts")
    assert sorted(cells(frame[USED])) == sorted(cells(clean[USED]))
    with pytest.raises(InputError, match="folder with no Parquet files"):
        read(lambda path: path.mkdir(), name="empty")


@pytest.mark.parametrize(("name", "remedy"), [("t.rds", "In R"), ("t.RData", "write.csv"), ("t.tar.gz", "Unpack")])
def test_formats_that_are_not_read(read, name, remedy):
    with pytest.raises(InputError, match=remedy):
        read(gzip.compress(b"X\n\0\0\0\3"), name=name)


@every_format
def test_a_row_is_empty_only_if_its_unused_cells_are_too(read, clean, name):
    clean.loc[3], clean.loc[5, USED] = np.nan, np.nan
    assert cells(read(clean, name=name)) == cells(clean.drop(3)[USED])


@pytest.mark.parametrize("stray", ['"', '"tall'])
@pytest.mark.parametrize("rows", [(10, 50), (10, 11), (10,), (79,)])
def test_stray_quotes(read, clean, stray, rows):
    content = text(with_cells(clean, "note", dict.fromkeys(rows, "@"))).replace("@", stray)
    with pytest.raises(InputError, match=rf"quote in row {rows[0] + 2} .*--quotes none"):
        read(content)
    assert cells(read(content, "--quotes", "none")) == cells(clean[USED])


def test_quotes_that_are_meant(read, clean):
    notes = {0: 'a 5" pot', 1: "two\nlines, and a comma", 2: "a, b, c, d, e", 3: "long " * 50_000}
    assert cells(read('"Garden" trial\n' + text(with_cells(clean, "note", notes)))) == cells(clean[USED])
    listed = text(with_cells(clean, "note", {4: "a, b,\nc, d"}))
    with pytest.raises(InputError, match="--quotes loose"):
        read(listed)
    assert cells(read(listed, "--quotes", "loose")) == cells(clean[USED])


@every_format
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%Y-%m-%dT%H:%M:%S.%fZ", "%Y/%m/%d", None])
def test_dates_with_the_year_first(read, clean, name, form):
    days = read(clean.assign(day=DAYS.strftime(form) if form else DAYS), name=name, used=["day"]).day
    assert pd.to_datetime(days, utc=True).tolist() == DAYS.tz_localize("UTC").tolist()


@pytest.mark.parametrize("form", ["%Y.%m.%d", "%Y/%m/%d %H:%M", "%d %b %Y", "%d-%b-%Y", "%d%b%Y", "%B %d, %Y %H:%M"])
def test_other_dates_that_are_clear(read, clean, form):
    clean["day"] = DAYS.strftime(form)
    for flags in ([], ["--date-format", form]):
        assert read(clean, *flags, used=None).day.tolist() == DAYS.tz_localize("UTC").tolist()
    with pytest.raises(InputError, match="'03/01/2020' in row 9"):
        read(with_cells(clean, "day", {7: "03/01/2020"}), used=None)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%d %b %y"])
def test_other_dates_need_their_format(read, clean, form):
    clean["day"] = DAYS.strftime(form)
    with pytest.raises(InputError, match=r"'day' holds dates.*--date-format"):
        read(clean, used=None)
    assert read(clean, "--date-format", form, used=None).day.tolist() == DAYS.tz_localize("UTC").tolist()
    assert read(clean, "--categorical", "day").day.tolist() == clean.day.tolist()


@pytest.mark.parametrize("odd", ["2020-02-30", "soon", "03/01/2020"])
def test_one_bad_date(read, clean, odd):
    content = with_cells(clean.assign(day=DAYS.astype(str)), "day", {7: odd})
    with pytest.raises(InputError, match=f"'{odd}' in row 9"):
        read(content, used=["day"])
    assert read(content, "--na", odd, used=["day"]).day.isna().sum() == 1


@pytest.mark.parametrize("separator", ";\t,")
def test_points_that_may_group_thousands(read, clean, separator):
    whole = (100 * clean.rain).round().astype(int)
    content = text(clean.assign(rain=whole.map("{:,}".format).str.replace(",", ".")), sep=separator)
    with pytest.raises(InputError, match=r"--thousands '\.'.*--decimal '\.'"):
        read(content)
    assert read(content, "--thousands", ".", used=["rain"]).rain.tolist() == whole.tolist()
    assert read(content, "--decimal", ".").rain.tolist() == whole.where(whole < 1000, whole / 1000).tolist()


@pytest.mark.parametrize("form", ["%.3f", "%g"])
def test_three_decimals_are_not_thousands(read, clean, rng, form):
    clean["rain"] = np.append(rng.uniform(1, 9, 79).round(3), 4)
    assert cells(read(text(clean, sep=";", float_format=form))) == cells(clean[USED])


@every_format
def test_a_typeset_minus(read, clean, name):
    clean["rain"] = [-1.5e-7, *(clean.rain[1:] - 10).round(2)]
    typeset = clean.assign(rain=clean.rain.map(lambda number: str(number).replace("-", "\N{MINUS SIGN}")))
    assert read(typeset, name=name).rain.tolist() == pytest.approx(clean.rain.tolist())


def test_thousands_come_in_threes(read, clean):
    with pytest.raises(InputError, match="does not group thousands"):
        read(text(clean, sep=";", decimal=","), "--thousands", ",")
    for mark, written in [(",", "12,34,567.5"), (" ", "1\N{NARROW NO-BREAK SPACE}234 567.5"), ("'", "1'234'567.5")]:
        assert read(with_cells(clean, "rain", {0: written}), "--thousands", mark).rain.iloc[0] == 1234567.5


@every_format
def test_categories_are_read_as_text(read, clean, name):
    codes = clean.soil.map({"sand": "1.1", "clay": "1.10", "loam": "01"})
    assert read(clean.assign(soil=codes), "--categorical", "SOIL", name=name).soil.tolist() == codes.tolist()


def test_a_whole_number_is_one_category(read, clean):
    codes = ["0", "-0.0", "0.0", "10", "10.0"] * 16
    assert set(read(clean.assign(soil=codes), "--categorical", "soil").soil) == {"0", "10"}


@every_format
@pytest.mark.parametrize("form", ["{:.0f} mm", "{:.0f}%", "{:.1f}°C", "{:.0f} m2", "{:.0f} mg/L", "${:.0f}"])
def test_units(read, clean, name, form):
    with pytest.raises(InputError, match=r"'rain' has numbers written like .*units.*--categorical 'rain'"):
        read(clean.assign(rain=clean.rain.map(form.format)), name=name)


@pytest.mark.parametrize("levels", ["1st 2nd 3rd 4th", "1a 1b 2a 2b", "0-9 10-19 20-29 30+", "A1 A2 A3 A4"])
def test_labels_with_digits_are_categories(read, clean, levels):
    assert read(clean.assign(soil=levels.split() * 20)).soil.tolist() == levels.split() * 20


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize("column", USED)
def test_marks_with_spaces_are_missing(read, clean, name, column):
    frame = read(with_cells(clean, column, {0: "NA ", 1: " ", 2: "\N{NO-BREAK SPACE}?"}), "--na", "?", name=name)
    assert cells(frame[3:]) == cells(clean[USED][3:])
    assert frame[column][:3].isna().all()


@every_format
@pytest.mark.parametrize("dtype", ["float64", "float32", "int64", "Int64", "str", "category"])
@pytest.mark.parametrize("flags", [[], ["--categorical", "rain"]])
def test_a_number_as_the_mark(read, clean, name, dtype, flags):
    clean["rain"] = clean.rain.round().mask(clean.index < 9, -999).astype(dtype)
    assert read(clean, "--na", "-999", *flags, name=name).rain.notna().tolist() == [False] * 9 + [True] * 71


def test_marks_in_parquet(read, clean):
    clean = with_cells(clean, "soil", {0: "NA", 1: "?"}).assign(rain=np.float32([-99.9, 1] * 40))
    assert read(clean, "--na", "?", "-99.9", name="t.parquet").isna().sum().tolist() == [0, 40, 1]


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@pytest.mark.parametrize(("label", "summary"), [("Total", "sum"), ("Gesamt", "sum"), (None, "sum"), ("Mean:", "mean")])
def test_a_row_of_totals(read, clean, name, label, summary):
    content = clean.copy()
    content.insert(0, "id", [f"plot {i}" for i in range(80)])
    content.loc[80] = {"id": label, **clean[["sun", "rain"]].agg(summary)}
    with pytest.raises(InputError, match=r"Row 82 .*--skip-footer 1"):
        read(content, name=name)
    assert cells(read(content, "--skip-footer", "1", name=name)) == cells(clean[USED])
    assert len(read(content, "--skip-footer", "0", name=name)) == 81


def test_totals_elsewhere(read, clean):
    with pytest.raises(InputError, match="Row 2 is the sum of the other rows"):
        read(pd.concat([clean[["sun", "rain"]].agg(["sum"]), clean]))
    footer = "Total,1,,\n\nSource: a, b, c, d, e, f\n"
    with pytest.raises(InputError, match="--skip-footer 2"):
        read(text(clean) + footer, "--skip-footer", "1")
    assert cells(read(text(clean) + footer, "--skip-footer", "2")) == cells(clean[USED])
    clean.insert(0, "rating", ["poor", "average"] * 40)
    assert len(read(clean)) == 80


def test_cells_of_a_workbook(read, clean):
    assert cells(read(with_cells(clean, "note", {4: "#DIV/0!"}), name="t.xlsx")) == cells(clean[USED])
    with pytest.raises(InputError, match="'#DIV/0!' among its numbers, in row 6"):
        read(with_cells(clean, "rain", {4: "#DIV/0!"}), name="t.xlsx")
    assert cells(read(with_cells(clean, "rain", {0: "1,5"}), "--decimal", ",", name="t.xlsx")[["rain"]]) == [
        [value] for value in [1.5, *clean.rain[1:]]
    ]


def test_times_in_a_workbook(read):
    from openpyxl import Workbook

    book = Workbook()
    book.active.append(["at", "took"])
    for hours in (10, 9, 11):
        book.active.append([datetime.time(hours), datetime.timedelta(hours=10 * hours)])
    frame = read(book.save, name="t.xlsx", used=None)
    assert frame["at"].tolist() == [36_000, 32_400, 39_600]
    assert frame.took.rank().tolist() == [2, 1, 3]


@pytest.mark.parametrize("cover", [[], [["About this study"]], [["author", "year"], ["A", 2020]]])
def test_data_on_a_later_sheet(read, clean, cover):
    def write(path):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame(cover).to_excel(book, sheet_name="Cover", header=False, index=False)
            clean.to_excel(book, sheet_name="Data")

    for flags in ([], ["--sheet", "other"]):
        with pytest.raises(InputError, match="'Cover', 'Data': name one with --sheet"):
            read(write, *flags, name="t.xlsx")
    assert cells(read(write, "--sheet", "data", name="t.xlsx")) == cells(clean[USED])


@pytest.mark.parametrize("name", ["t.parquet", "t.feather"])
@pytest.mark.parametrize("index", [["soil"], ["soil", "rain"], ["plot"]])
def test_an_index_is_used_only_if_the_question_names_it(read, clean, index, name):
    clean["plot"] = range(80)
    content = clean.drop(columns="plot").rename_axis("plot") if index == ["plot"] else clean.set_index(index)
    for used in (["soil", "plot"], ["plot"]):
        assert cells(read(content, name=name, used=used)[used]) == cells(clean[used])
    assert read(content, name=name, used=None).columns.tolist() == content.columns.tolist()
    for flag in ("-z", "--categorical"):
        assert set(read(content, flag, index[0].upper(), name=name, used=None)) == {*content, index[0]}
    assert read(clean.iloc[[5, 1, 9]], name=name, used=None).columns.tolist() == clean.columns.tolist()


@pytest.mark.parametrize("separator", "\t ")
def test_row_names_as_r_writes_them(read, clean, separator):
    content = text(clean, sep=separator, index=True, index_label=False, quoting=2)
    with pytest.raises(InputError, match="--row-names"):
        read(content, "--sep", separator)
    assert cells(read(content, "--sep", separator, "--row-names", used=None)) == cells(clean)


@pytest.mark.parametrize("separator", "\t ")
@pytest.mark.parametrize("row_names", [True, False])
def test_the_defaults_of_write_table(read, clean, separator, row_names):
    clean = with_cells(clean, "note", {3: "wet, then dry"}).rename(columns={"note": "a note"})
    content = text(clean.rename(index=str), sep=separator, index=row_names, index_label=False, quoting=2)
    assert cells(read(content, used=None)) == cells(clean)


@pytest.mark.parametrize("separator", [" ", ",", "\t", ", "])
@pytest.mark.parametrize("mark", ["# ", "#", ""])
def test_numpys_savetxt(read, clean, separator, mark):
    values, header = clean[["sun", "rain"]], separator.join(["sun", "rain"])
    for used in (None, ["sun", "rain"]):
        frame = read(
            lambda path: np.savetxt(path, values, delimiter=separator, header=header, comments=mark), used=used
        )
        pd.testing.assert_frame_equal(frame.reset_index(drop=True), values)


@pytest.mark.parametrize("name", ["#", "# of days"])
def test_a_name_may_start_with_a_hash(read, clean, name):
    clean = clean.rename(columns={"sun": name})
    assert read(clean, used=None).columns[0] == name
    assert cells(read(clean[[name, "rain"]], used=[name, "rain"])) == cells(clean[[name, "rain"]])


def test_spaces_part_cells_only_if_nothing_else_does(read, clean):
    assert cells(read(clean.to_string(index=False))) == cells(clean[USED])
    spaced = clean.assign(note="all is well").rename(columns={"note": "how it went"})
    assert cells(read("The garden trial\n" + text(spaced), used=None)) == cells(spaced)
    with pytest.raises(InputError, match="Row 6 has 3 cells between its spaces"):
        read(text(with_cells(clean, "rain", {4: None}), sep=" "))


def test_no_header(read, clean):
    for frame in (clean, clean[USED], clean[["sun", "rain"]].astype(int)):
        with pytest.raises(InputError, match="--no-header"):
            read(text(frame, header=False))
        assert cells(read(text(frame, header=False), "--no-header", used=["1", "2"])) == cells(frame.iloc[:, :2])


def test_the_rows_to_skip_are_counted(read, clean):
    content = "Trial\n\nweather,weather,site,site\n" + text(clean)
    with pytest.raises(InputError, match="--skip-rows 3"):
        read(content)
    assert cells(read(content, "--skip-rows", "3")) == cells(clean[USED])


@pytest.mark.parametrize("content", [b"sun,rain\n1,2\n", gzip.compress(b"sun,rain\n" + b"1,2\n" * 999)[:-9]])
def test_a_broken_archive(read, content):
    with pytest.raises(InputError, match="Check that it is whole"):
        read(content, name="t.csv.gz", used=None)


@every_format
@pytest.mark.parametrize(("limit", "most"), [("MAX_ROWS", 80), ("MAX_CELLS", 240)])
def test_limits_count_the_used_columns(read, clean, monkeypatch, name, limit, most):
    monkeypatch.setattr(f"cmitest.cli.limits.{limit}", most)
    assert len(read(clean, name=name)) == 80
    monkeypatch.setattr(f"cmitest.cli.limits.{limit}", most - 1)
    with pytest.raises(InputError, match=f"limit of {most - 1}"):
        read(clean, name=name)


@pytest.mark.parametrize("limit", ["limits.MAX_TEXT", "delimited.MAX_LINE"])
def test_limits_on_text(read, clean, monkeypatch, limit):
    monkeypatch.setattr(f"cmitest.cli.{limit}", 10_000)
    with pytest.raises(InputError, match="the limit of"):
        read(with_cells(clean, "soil", {0: "a" * 10_000}))


def test_unused_columns_are_not_held(read, clean, tmp_path):
    content = text(pd.concat([clean] * 250).assign(note="a" * 2000)).encode()
    tracemalloc.start()
    try:
        assert len(read(content)) == 20_000
        assert tracemalloc.get_traced_memory()[1] < len(content) / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "flags",
    [
        ["--encoding", "hex"],
        ["--encoding", "none"],
        ["--skip-footer", "-1"],
        ["--decimal", ",", "--thousands", ","],
        ["--decimal", "\N{MIDDLE DOT}"],
    ],
)
def test_bad_flags(capsys, flags):
    with pytest.raises(SystemExit, match="2"):
        main(["t.csv", "--pairs", *flags])
    assert flags[0] in capsys.readouterr().err

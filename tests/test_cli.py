import csv
import io
import json

import pandas as pd
import pytest

from cmitest import CMITest
from cmitest.cli.main import main

QUESTION = ["-x", "x", "-y", "y", "-z", "z", "group", "--seed", "0"]


@pytest.fixture
def frame(df):
    return df.round(3).assign(group=["None", "sö"] * 100)


@pytest.fixture
def run(tmp_path, capsys):
    def run(content, *arguments, name="table.csv"):
        path = tmp_path / name
        if callable(content):
            content(path)
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        status = main([str(path), *arguments])
        out, err = capsys.readouterr()
        assert (status, err.count("\n")) in [(0, 0), (2, 1)]
        return err or out

    return run


def text(frame, **options):
    return frame.to_csv(**{"index": False, **options})


SAVED = {
    "commas": lambda f: (text(f), []),
    "semicolons": lambda f: (text(f, sep=";"), []),
    "tabs and CRLF": lambda f: (text(f, sep="\t", lineterminator="\r\n"), []),
    "byte-order mark": lambda f: (text(f).encode("utf-8-sig"), []),
    "empty rows": lambda f: ("\n" + text(f).replace("\n", "\n\n,,,,,\n", 3), []),
    "title": lambda f: ("Results, 2026\n\nDraft;;;;;\n" + text(f, sep=";"), []),
    "long title": lambda f: ("a,b,c,d,e,f\n" + text(f), ["--skip-rows", "1"]),
    "capitals and spaces": lambda f: (text(f.rename(columns=str.upper)).replace(",", " , "), []),
    "saved index": lambda f: (text(f, index=True), []),
    "decomposed accents": lambda f: (text(f).replace("ö", "o\u0308", 9), []),
    "quoted": lambda f: (text(f, quoting=csv.QUOTE_ALL), []),
    "decimal commas": lambda f: (text(f, sep=";", decimal=","), ["--decimal", ","]),
    "cp1252": lambda f: (text(f).encode("cp1252"), ["--encoding", "cp1252"]),
    "utf-16": lambda f: (text(f, sep="\t").encode("utf-16"), ["--encoding", "utf-16"]),
    "bars": lambda f: (text(f, sep="|"), []),
    "spaces": lambda f: (text(f, sep=" "), []),
    "colons": lambda f: (text(f, sep=":"), ["--sep", ":"]),
    "marks": lambda f: (text(f) + "?,1,1,1,1,None\n", ["--na", "?", "--nan-policy", "omit"]),
}


def expected(frame):
    return CMITest(random_seed=0).test(frame, "x", "y", ["z", "group"])


def answer(output):
    return json.loads(output)["statistic"], json.loads(output)["pvalue"]


@pytest.mark.parametrize("form", SAVED)
def test_files_as_people_save_them(run, frame, form):
    content, flags = SAVED[form](frame)
    assert answer(run(content, *QUESTION, "--json", *flags)) == expected(frame)
    if flags:  # without its flag, the message names it
        assert flags[0] in run(content, *QUESTION)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.parquet", pd.DataFrame.to_parquet),
        ("t.XLSX", lambda f, path: f.to_excel(path, startrow=2, engine="openpyxl")),
    ],
)
def test_other_formats(run, frame, name, write):
    assert answer(run(lambda path: write(frame, path), *QUESTION, "--json", name=name)) == expected(frame)
    assert "Cannot read" in run("not that", *QUESTION, name=name)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda f: "", "empty"),
        (lambda f: "x,y,z,group\n", "no rows"),
        (lambda f: text(f, header=False), "Add a header"),
        (lambda f: text(f).replace(".", ","), "semicolons"),
        (lambda f: text(f) + "1,2,3,4,5,6,7,8\n", "do not fit its header"),
        (lambda f: text(f) + text(f), "second header"),
        (lambda f: text(f) + ",1,1,1,1,None\n", "--nan-policy omit"),
        (lambda f: text(f) + "1,1,1,1,1,none\n", "both 'None' and 'none'"),
        (lambda f: text(f) + "1,1,1,1,1,None.\n", "both 'None' and 'None.'"),
        (lambda f: text(f) + "1,1,1,1,1,None\u200b\n", r"both 'None' and 'None\u200b', in rows 2 and 202"),
        (lambda f: text(f.rename(columns={"w": "x"})), "more than once"),
        (lambda f: text(f.rename(columns={"group": "groups"})), "Did you mean 'groups'"),
        (lambda f: lambda path: None, "Cannot open"),
    ],
)
def test_bad_files_get_one_line(run, frame, content, message):
    assert message in run(content(frame), *QUESTION)


def test_an_index_does_not_join_z(run, frame):
    indexed = frame[["x", "y", "z"]].set_axis(pd.Index([f"row{i}" for i in range(200)], name="id"))
    records = json.loads(run(indexed.to_parquet, "--pairs", "--given-rest", "--json", name="t.parquet"))
    assert [record["z"] for record in records] == [["z"], ["y"], ["x"]]
    assert "blanket of x holds" in run(frame.set_index("x").to_parquet, "--blanket", "x", name="t.parquet")


def test_plain_report(run, frame):
    lines = run(text(frame), "-x", "x", "-y", "w", "-z", "z").splitlines()
    assert lines[0].startswith("Adjusted for z, the mean of w is ")
    assert lines[1].startswith("At level 0.05, the data show that x and w are dependent, given z (p ")
    assert "200 of 200" in lines[-1]
    assert "cannot be reached" in run(text(frame), "-x", "x", "-y", "w", "--n-shuffle", "9", "--shuffle", "local")
    assert "--n-shuffle-nbrs must be" in run(text(frame), *QUESTION, "--n-shuffle-nbrs", "1")


def test_flags_reach_the_test(run, frame):
    flags = "-k 9 --transform standardize --shuffle local --n-shuffle 300 --n-shuffle-nbrs 7 --stop-after 4 --n-jobs 1"
    tester = CMITest(9, "standardize", 1, 7, 300, 0, shuffle="local", stop_after=4, categorical="z")
    frame = frame.assign(z=frame.z.round())
    output = run(text(frame), *QUESTION, *flags.split(), "--categorical", "z", "--json")
    assert answer(output) == tester.test(frame, "x", "y", ["z", "group"])


def test_pairs(run, frame):
    frame = frame.rename(columns={"u": "=1+1"}).assign(id=[f"row{i}" for i in range(200)])
    records = json.loads(run(text(frame), "--pairs", "-z", "z", "--json", "--seed", "0"))
    assert len(records) == 15
    assert [r["x"] + r["y"] for r in records if not r["reason"] and r["pvalue_adjusted"] < 0.02] == [["x", "w"]]
    assert sum("identifiers" in (r["reason"] or "") for r in records) == 5
    table = pd.read_csv(io.StringIO(run(text(frame), "--pairs", "x", "y", "=1+1", "--given-rest", "--csv")))
    assert table.z.tolist() == ["'=1+1", "y", "x"]
    assert "1 of 1 pairs are dependent" in run(text(frame), "--pairs", "x", "w")


@pytest.mark.parametrize("question", [QUESTION, ["--pairs"]])
def test_plots_are_saved(run, frame, question, tmp_path):
    run(text(frame.rename(columns={"u": r"$\nonsense$"})), *question, "--plot", str(tmp_path / "plot.png"))
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("question", [["-x", "x", "-y", "nan_policy"], ["--pairs", "x", "nan_policy"]])
def test_options_become_flags_but_names_are_left_alone(run, frame, question):
    content = text(frame.assign(nan_policy=frame.y.where(frame.y > 0)))
    message = run(content, *question)
    assert "Column 'nan_policy'" in message
    assert "--nan-policy omit to" in message
    assert "--seed must be" in run(content, *question, "--seed", "-1")
    assert "not all in the table" in run(content, *question, "-z", "absent")

"""What the command says, for each kind of question."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, check_dag, effect_size, markov_blanket
from cmitest.cli.main import main

ONE = "-x x -y w -z z"
EDGES = [("z", "x"), ("z", "y"), ("z", "w")]


@pytest.fixture
def frame(df):
    return df.round(4)


@pytest.fixture
def run(frame, tmp_path, monkeypatch, capsys):
    """Runs on `frame` with any further columns, and returns all that was printed."""
    monkeypatch.chdir(tmp_path)

    def run(flags, graph="z -> x\nz -> y\nz -> w", status=0, **columns):
        frame.assign(**columns).to_csv("table.csv", index=False)
        (tmp_path / "graph.txt").write_bytes(graph.encode() if isinstance(graph, str) else graph)
        try:
            assert main(["table.csv", "--seed", "0", *flags.split()]) == status
        except SystemExit as refusal:
            assert refusal.code == status
        return "".join(capsys.readouterr())

    return run


def test_a_sentence_says_what_was_found(run, frame):
    assert "The evidence is of a trend (w rises as x rises)" in run(ONE)
    assert "(w falls as x rises)" in run(ONE, w=-frame.w)
    assert "The evidence is of a curve" in run("-x u -y w", w=frame.u**2 + 0.5 * frame.z)
    assert "The evidence is of a link that varies with z" in run(
        "-x u -y w -z z", w=frame.u * np.sign(frame.z) + 0.5 * (frame.y - frame.z)
    )
    assert "shift in means or proportions" in run(ONE, x=np.where(frame.x > 0, "high", "low"))
    assert "The evidence" not in run("-x x -y u --alpha 0.0001")


@pytest.mark.parametrize("question", ["-x x -y {}", "--pairs x {}", "--dag graph.txt", "--blanket x --among {}"])
def test_a_large_pvalue_is_not_called_independence(run, question):
    unrelated, linked = (run(f"{question.format(name)} --alpha 0.0001", f"x\n{name}").lower() for name in "uw")
    for words in ("no evidence was found", "does not show"):
        assert words in unrelated
        assert words not in linked


@pytest.mark.parametrize(("flag", "name"), [("--csv", "ΔT"), ("--json", r"\u0394T"), ("", r"\u0394T")])
def test_a_name_outside_the_output_encoding(run, frame, monkeypatch, flag, name):
    with io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True) as output, monkeypatch.context() as patch:
        patch.setattr("sys.stdout", output)
        run(f"--pairs x ΔT {flag}", ΔT=frame.w)
        assert name in output.buffer.getvalue().decode()


def test_the_null_is_named(run, frame):
    assert "taken as independent (shuffle: guided)" in run(ONE)
    assert "as a series" in run("-x u -y w", u=frame.u.cumsum(), w=frame.w.cumsum())
    assert "in groups by site" in run(f"{ONE} --groups SITE", site=[f"{i // 4} km" for i in range(200)])
    assert "There are 2 groups" in run(f"{ONE} --groups site", status=2, site=frame.index % 2)
    assert len(json.loads(run("--pairs --groups site --json", site=frame.index // 4))) == 10


def test_nothing_tested_is_not_called_independence(run):
    assert run(ONE, x=1).endswith("\nNothing could be tested: X is constant.\n")
    record = json.loads(run(f"{ONE} --json", x=1))
    assert (record["reason"], record["nats"]) == ("Nothing could be tested: X is constant.", None)
    assert "2 could not be tested" in run("--pairs x y z", x=1)


def test_json_and_csv_hold_the_result(run, frame):
    result, record = CMITest(random_seed=0).test(frame, "x", "w", "z"), json.loads(run(f"{ONE} --json"))
    for name in ("pvalue", "score", "evidence", "direction", "shuffle", "at_floor", "reason"):
        assert record[name] == getattr(result, name)
    size = effect_size(frame.x, frame.w, frame.z, random_seed=0)
    assert (record["nats"], record["low"], record["high"]) == (size.nats, size.low, size.high)
    row = pd.read_csv(io.StringIO(run(f"{ONE} --csv"))).iloc[0]
    assert (row.score, row.evidence_trend, row.nats) == pytest.approx(
        (result.score, result.evidence["trend"], size.nats), rel=1e-9, abs=0
    )
    assert f"{size.nats:.3f} nats (95% interval {size.low:.3f} to {size.high:.3f})" in run(ONE)
    assert "effect size" not in run(f"{ONE} --no-effect-size")
    assert json.loads(run("--pairs x w -z z --effect-size --json"))[0]["nats"] == size.nats
    assert "nats" not in run("--pairs x w")


def test_only_the_papers_test_gets_more_shuffles(run):
    assert json.loads(run(f"{ONE} --alpha 0.001 --json"))["n_shuffle"] == 100
    record = json.loads(run(f"{ONE} --alpha 0.001 --shuffle local --json"))
    assert (record["n_shuffle"], record["at_floor"]) == (2000, True)
    assert "the smallest that these shuffles allow" in run(f"{ONE} --shuffle local")
    assert json.loads(run("--pairs x w --shuffle local --json"))[0]["at_floor"] is True
    assert json.loads(run("--dag graph.txt --shuffle local --alpha 0.003 --json"))[0]["pvalue_adjusted"] <= 0.003
    assert json.loads(run("--blanket w --shuffle local --json"))[0]["column"] == "x"


def test_tiny_pvalues_are_readable(run, frame):
    assert f" {CMITest(random_seed=0).test(frame, 'x', 'w').pvalue:.1e} " in run("--pairs x w")


def test_dag(run, frame):
    expected = check_dag(frame, EDGES, random_seed=0)
    records = json.loads(run("--dag graph.txt --json", "\ufeff# a comment\r\n\r\nZ->X\r\n z --> y \r\nz → w"))
    assert [record["pvalue"] for record in records] == expected.pvalue.tolist()
    assert pd.read_csv(io.StringIO(run("--dag graph.txt --csv"))).y[0] == "w"
    assert run("--dag graph.txt").endswith("The worst is that x is independent of w, given z.\n")
    assert "0 of the graph's 7 claims fail" in run("--dag graph.txt --alpha 0.001", "z -> x -> w\nz -> y\nu")
    assert "claims no independence" in run("--dag graph.txt --unobserved h", "h -> x\nh -> y")
    assert run("--dag graph.txt --json", "x -> y") == "[]\n"


def test_spellings_are_merged_before_edges_are_directed(run):
    expected = run("--dag graph.txt --csv", "pdag { y -> x  w -- x }")
    assert run("--dag graph.txt --csv", "pdag { y -> x  w -- X }") == expected
    assert pd.read_csv(io.StringIO(expected)).z.tolist() == ["x"]


def test_a_graph_file_may_say_what_is_unobserved(run):
    expected = run("--dag graph.txt --unobserved h --csv", "h -> x -> w\nh -> y")
    assert pd.read_csv(io.StringIO(expected))[["x", "y", "z"]].to_numpy().tolist() == [["w", "y", "x"]]
    assert run("--dag graph.txt --csv", "dag { h [latent] h -> X -> w; h -> y }") == expected
    assert run("--dag graph.txt --csv --unobserved H --plot plot.png", "dag { x -> w; x <-> y; h -> w }") == expected


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ("x -> y\ny -> x", "cycle: 'x' -> 'y' -> 'x'"),
        ("x -> y\nY -> X", "cycle"),
        ("x -> y\nh -> x", "--unobserved"),
        ("x -> y\nx => z", "Line 2 of the graph is not understood: 'x => z'"),
        ("x -- y", "Line 1"),
        ("x ->", "Line 1"),
        ("# nothing", "fewer than 2 nodes"),
        pytest.param("x -> y".encode("utf-16"), "not UTF-8", id="utf-16"),
        pytest.param("x -> y\n" * 400_000, "limit of 2 MB", id="long"),
        pytest.param("\n".join(map(str, range(201))), "limit of 200 nodes", id="wide"),
    ],
)
def test_bad_graph_files(run, graph, message):
    assert message in run("--dag graph.txt", graph, status=2)


def test_blanket(run, frame):
    expected = markov_blanket(frame, "z", random_seed=0)
    assert json.loads(run("--blanket Z --json")) == expected.reset_index().to_dict("records")
    assert pd.read_csv(io.StringIO(run("--blanket z --csv"))).column.tolist() == expected.index.tolist()
    assert "the blanket of w holds 1 of 2 columns.\n" in run("--blanket w --among x u --alpha 0.001")
    assert run("--blanket u --alpha 0.001").startswith("At level 0.001, the blanket of u holds 0 of 4 columns.\n")
    assert "--nan-policy omit" in run("--blanket w", status=2, u=frame.u.where(frame.u > 0))
    assert "'u' could not be tested" in run("--blanket w --nan-policy omit", u=np.nan)


@pytest.mark.parametrize("question", ["--dag graph.txt", "--blanket w", "--blanket u"])
def test_plots(run, frame, question, tmp_path):
    run(f"{question} --plot plot.png", "z -> x\n$\\nonsense$ -> w", **{r"$\nonsense$": frame.w + 0.1 * frame.y})
    assert (tmp_path / "plot.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--dag graph.txt --blanket x", "one of"),
        ("-x x", "either -x and -y"),
        ("--blanket x -z z", "-z goes with"),
        ("--pairs --among x", "--among goes with --blanket"),
        (f"{ONE} --unobserved u", "--unobserved goes with --dag"),
        (f"{ONE} --groups u --shuffle local", "does not go with --groups"),
        ("--dag absent.txt", "Cannot open absent.txt"),
    ],
)
def test_flags_that_do_not_fit(run, flags, message):
    assert message in run(flags, status=2)

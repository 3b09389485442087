"""What the command says, for each kind of question."""

import io
import json
import re
import warnings

import numpy as np
import pandas as pd
import pytest

from cmitest import CMITest, check_dag, effect_size, learn_graph, markov_blanket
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
    assert "a link that varies with z." in run(
        "-x u -y w -z x z", w=frame.u * np.sign(frame.z) + 0.5 * (frame.y - frame.z)
    )
    assert "(w is lower for x = low)" in run(ONE, x=np.where(frame.x > 0, "high", "low"))
    assert "(w = yes is more common as x rises)" in run(ONE, w=np.where(frame.w > 0, "yes", "no"))
    assert "shift in means or proportions" in run(ONE, x=pd.qcut(frame.x, 3, [*"abc"]))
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
    assert "taken as independent (shuffle: guided)" in run("-x x -y u -z z")
    assert "as a series" in run("-x u -y w", u=frame.u.cumsum(), w=frame.w.cumsum())
    assert "in groups by site" in run(f"{ONE} --groups SITE", site=[f"{i // 4} km" for i in range(200)])
    assert "There are 2 groups" in run(f"{ONE} --groups site", status=2, site=frame.index % 2)
    assert len(json.loads(run("--pairs --groups site --json", site=frame.index // 4))) == 10


def test_nothing_tested_is_not_called_independence(run):
    assert run(ONE, x=1).startswith("Nothing could be tested: X is constant.\n")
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


@pytest.mark.parametrize("question", ["--dag graph.txt", "--blanket w", "--blanket u", "--learn"])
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
        ("--learn --pairs", "one of"),
        ("--pairs --tiers x", "--tiers goes with --learn"),
        ("--pairs --resamples 5", "--resamples goes with --learn"),
        ("--learn x", "but there are 1"),
        ("--learn --resamples -1", "--resamples must be"),
        ("--learn x y --tiers x --tiers z", "'z'"),
        ("--learn --tiers x --tiers x", "is in two tiers"),
        ("--learn --required x y --forbidden x y", "both required and forbidden"),
        (f"{ONE} --time when", "there is no 'when'"),
        (f"{ONE} --time u --shuffle guided", "--shuffle guided takes rows as independent. Leave it out, or --time."),
        (f"{ONE} --counts u", "--counts must be whole numbers"),
        ("--dag absent.txt", "Cannot open absent.txt"),
    ],
)
def test_flags_that_do_not_fit(run, flags, message):
    assert message in run(flags, status=2)


def numbers(sentence):
    return [float(number.replace(",", "")) for number in re.findall(r"(?<= )\d[\d.,]*(?<!\.)", sentence)]


def test_the_slope_leads_in_the_datas_units(run, frame):
    size = effect_size(frame.x, -50 * frame.w, frame.z)
    first = run(ONE, w=-50 * frame.w).splitlines()[0]
    assert re.fullmatch(r"Adjusted for z, the mean of w is \S+ lower for each further unit of x \(95% .*\)\.", first)
    assert numbers(first) == pytest.approx([-size.slope, -size.slope_high, -size.slope_low], abs=0.06)
    assert re.search(
        r"interval \S+ lower to \S+ higher", run("-x u -y w", u=np.tile([1, 2, 2, 1], 50), w=frame.index // 2)
    )
    assert "The slope is only an average." in run("-x u -y w", w=frame.u**2 + 0.5 * frame.z)
    assert run("-x x u -y w").startswith("At level")
    assert run(f"{ONE} --no-effect-size").startswith("At level")


@pytest.mark.parametrize("levels", [("no", "yes"), (0, 1), (10, 30)])
def test_the_slope_names_two_levels(run, frame, levels):
    low, high = levels
    x, w = (np.where(column > 0, high, low) for column in (frame.x, frame.y))
    first = run("-x x -y w", x=x, w=w).splitlines()[0]
    found = re.match(
        rf"The share with w = {high} is (\S+) percentage points higher for x = {high} than for x = {low} ", first
    )
    assert float(found[1]) == pytest.approx(100 * ((w[x == high] == high).mean() - (w[x == low] == high).mean()), abs=1)


def test_a_slope_on_dates_is_by_the_day(run, frame, rng):
    days = rng.permutation(200)
    first = run("-x x -y w", x=pd.Timestamp("2020") + pd.to_timedelta(days, "D"), w=3 * days + frame.u).splitlines()[0]
    assert "higher for each further day of x" in first
    assert numbers(first)[0] == pytest.approx(3, abs=0.05)


def test_dropped_rows_are_explained(run, frame):
    gaps = frame.w.where(frame.index >= 12)
    assert re.search(r"188 of 200.*\n  dropped +12 with missing values\n", run(f"{ONE} --nan-policy omit", w=gaps))
    copies = {name: np.r_[column[:150], column[:50]] for name, column in frame.items()}
    assert re.search(r"150 of 200.*\n  dropped +50 as copies", run(ONE, **copies))
    levels = np.where(frame.index < 7, frame.index + 10, frame.index % 4)
    assert "effect size only, 7 as alone in a level of Z" in run(f"{ONE} --categorical z", z=levels)
    assert "dropped" not in run(ONE)
    flags, x = f"{ONE} --nan-policy omit", np.where(frame.x > 0, "=b", "=a")
    record = json.loads(run(f"{flags} --json", w=gaps, x=x))
    assert (record["dropped"], record["levels"]) == ({"missing values": 12}, {"x": ["=a", "=b"]})
    assert record["slope_low"] < record["slope"] < record["slope_high"]
    row = pd.read_csv(io.StringIO(run(f"{flags} --csv", w=gaps, x=x))).iloc[0]
    assert (row.dropped_missing, row.dropped_copies, row.x_lower, row.x_higher) == (12, 0, "'=a", "'=b")


@pytest.mark.parametrize(
    "question", ["-x sex -y saved -z deck", "--pairs", "--blanket saved", "--dag g.txt", "--learn"]
)
def test_a_sorted_table_as_rows_and_as_counts(question, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    cells = pd.MultiIndex.from_product([[*"abc"], ["f", "m"], ["no", "yes"]], names=["deck", "sex", "saved"])
    counts = cells.to_frame(index=False).assign(n=[0, 130, 110, 70, 20, 90, 160, 30, 100, 95, 900, 240])
    counts.to_csv("counts.csv", index=False)
    counts.loc[counts.index.repeat(counts.pop("n"))].to_csv("rows.csv", index=False)
    (tmp_path / "g.txt").write_text("deck -> sex\ndeck -> saved")
    answers = []
    for table in ("rows.csv", "counts.csv --counts N"):
        assert main(f"{table} {question} --seed 0 --csv".split()) == 0
        out, err = capsys.readouterr()
        assert not err
        answers.append(pd.read_csv(io.StringIO(out)).pvalue.tolist())
        assert 0 < max(answers[-1]) < 1e-6
    assert len(answers[0]) == len(answers[1])


@pytest.mark.parametrize("question", ["-x x -y u --json", "--pairs --csv", "--blanket x", "--dag graph.txt", "--learn"])
def test_time_puts_the_rows_in_order(run, frame, rng, question):
    series = frame.cumsum().round(4).assign(day=pd.date_range("2020", periods=200))
    mixed = series.sample(frac=1, random_state=rng).reset_index(drop=True)
    output = run(f"{question} --time Day", **mixed)
    assert output == run(f"{question} --time day", **series)
    assert "day" not in output
    assert "guided" not in output


def test_time_is_named_and_checked(run, frame):
    assert "as a series, in order of t (" in run(f"{ONE} --time t", t=-frame.index)
    assert "series for each g, in order of t" in run(
        f"{ONE} --time t --groups g", t=frame.index // 2, g=frame.index % 2
    )
    assert "labels in --groups. Otherwise keep one row for each time." in run(
        f"{ONE} --time t", status=2, t=frame.index // 2
    )
    assert "each time, so --time does not go with --counts." in run(
        f"{ONE} --time t --counts t", status=2, t=frame.index
    )
    assert "400 of 400 counted in n" in run(f"{ONE} --counts n", n=2)


@pytest.mark.parametrize("question", ["-x a -y b", "--pairs", "--blanket a"])
def test_doubt_about_row_order_is_one_sentence(question, rng, tmp_path, capsys):
    stage = np.arange(180) // 20  # the table is sorted by it, or it is a series of few steps
    table = pd.DataFrame(4 * stage[:, None] + rng.normal(size=(180, 3)), columns=[*"bcd"]).assign(a=stage // 3)
    table.to_csv(tmp_path / "t.csv", index=False)
    command = [str(tmp_path / "t.csv"), *question.split(), "--json", "--seed", "0"]
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        assert main(command) == 0
    out, err = capsys.readouterr()
    json.loads(out)
    assert (err.count("\n"), err.count("p = ")) == (1, 2)
    assert "Set --shuffle guided for the first, or --time or --shuffle blocks for the second." in err
    assert main([*command, "--shuffle", "guided"]) == 0
    assert not capsys.readouterr().err


def test_learn(run, frame):
    graph = learn_graph(frame, random_seed=0)
    assert (text := run("--learn")) == f"{graph}\n"
    assert " 0 of the graph's" in run("--dag graph.txt --alpha 0.001", text)
    assert [edge["pvalue"] for edge in json.loads(run("--learn --json"))] == graph.edges.pvalue.tolist()
    assert pd.read_csv(io.StringIO(run("--learn --csv"))).columns.tolist() == graph.edges.columns.tolist()
    assert run("--learn X z") == "pdag {\nx -- z\n}\n"
    assert run("--learn x z --alpha 1e-200") == "pdag {\nx\nz\n}\n"
    assert run("--learn x u --json") == "[]\n"
    assert "'=z" in run("--learn x =z --csv", **{"=z": frame.z})


def test_learn_takes_knowledge(run):
    assert "z -> x" in run("--learn x z --tiers Z --tiers x")
    assert "x -> z" in run("--learn x z --forbidden z X")
    assert "u -> x" in run("--learn x u --required u x")
    assert json.loads(run("--learn x w --resamples 3 --json"))[0]["stability"] == 1
    assert "stability" in run("--learn x w --resamples 3")

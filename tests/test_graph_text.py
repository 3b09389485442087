"""Every way to write a graph gives that graph, or an error that quotes the line."""

import csv
import io
import itertools

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cmitest import InputError, check_dag, plot_dag
from cmitest._api.claims import read_dag
from cmitest._api.dag import hidden_nodes
from cmitest._api.graph_text import parse_graph

TETRAD = "Graph Nodes:\na;b;c;d\n\nGraph Edges:\n"
PAIRS = list(itertools.combinations(range(5), 2))


def described(text):
    """Edges, nodes without any, and unobserved nodes."""
    dag = read_dag(text)
    assert all(type(node) is str for node, latent in dag.nodes(data="latent") if not latent)
    return {f"{a}>{b}" for a, b in dag.edges}, set(nx.isolates(dag)), set(map(str, hidden_nodes(dag, None)))


@pytest.mark.parametrize(
    "text",
    [
        "a -> b\nc -> b\nd",
        "\ufeff# the graph\r\na -> b;  # why\r\n\r\nb <- c;\r\nd;",
        '"a" --> b ← "c"; d // alone',
        'dag {\nbb="0,0,1,1"\na [exposure,pos="-1.2,0.5"]\nb [outcome]\nd [adjusted]\na -> b [pos="1,2"]\nc -> b\n}',
        "dag{a->b<-c d}",
        "dag G { {a c} -> b [beta=-.3]; d }",
        "mag { b <- {a, c} graph [bb=1] d }",
        '/* a -> d */ strict DiGraph "my graph"\n{ rankdir=LR; node [shape=box]; a:e -> b:w:n; c -> b; d; };',
        'digraph { subgraph cluster_0 { label=<<b>A</b>>; a; c [label="x -> y;}"] } -> b // d -> a\n d }',
        "digraph { { edge [dir=back] b -> a } c -> b; a -> d [style=invis] }",
        "digraph { 0 [label=a]; 1 [label=b]; 2 [label=c]; 3 [label=d]; 0 -> 1; 1 -> 2 [dir=both, arrowhead=none] }",
        TETRAD + "1. a --> b\n2. c --> b",
        "Settings\n\n" + TETRAD + "1. a --> b dd nl\n2. b <-- c [no edge]:0.1;\n\nGraph Attributes:\nBIC: -3.5\n",
        '"source","target"\n"a","b"\n"c","b"\n"d",""\n',
        "\n;To;From;weight\n1;b;a;0,5\n;;;\n2;b;c;1\n3;;d;\n",
        "parent\tchild\tkind\na\tb\t->\nb\tc\t<-\nd\t\t",
    ],
)
def test_forms(text):
    assert described(text) == ({"a>b", "c>b"}, {"d"}, set())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("dag { u [latent] u -> {a b} }", "u"),
        ('dag { a <- u -> b u [unobserved,pos="1,1"] a [latent=false] }', "u"),
        ('digraph { u [observed="no"]; a [observed=yes]; u -> a; u -> b }', "u"),
        ("Graph Nodes:\na;b;(u)\nGraph Edges:\n1. u --> a\n2. u --> b", "u"),
        ("dag { a <-> b b <-> a }", "a ↔ b"),
        ("digraph { a -> b [dir=both] }", "a ↔ b"),
        ("Graph Nodes:\na,b\nGraph Edges:\n1. a <-> b", "a ↔ b"),
        ("from,to,type\na,b,<->", "a ↔ b"),
        ("a <-> b", "a ↔ b"),
    ],
)
def test_unobserved_causes(text, cause):
    assert described(text) == ({f"{cause}>a", f"{cause}>b"}, set(), {cause})


@pytest.mark.parametrize(
    "text",
    [
        "pdag { a -> b <- c b -- d }",
        "digraph { a -> b; c -> b; d -> b [dir=none] }",
        TETRAD + "1. a --> b\n2. c --> b\n3. d --- b",
        "source,target,directed,pvalue\na,b,True,0\nc,b,True,0\nd,b,False,1",
    ],
)
def test_undirected_edges(text):
    assert described(text) == ({"a>b", "c>b", "b>d"}, set(), set())


@pytest.mark.parametrize(
    "name", ["blood pressure", "weight (kg)", "item #3", "x-1", "ΔT", "it's", "CO2/m3", "zoo", "graph", "1.5"]
)
def test_plain_names_need_no_quotes(name):
    assert list(read_dag(f"{name}->other\nlast<-{name}").edges) == [(name, "other"), (name, "last")]


def test_dagitty_has_fewer_keywords_than_dot():
    names = ["node", "edge", "graph", "subgraph", "dag"]
    assert set(read_dag('dag { node edge [exposure] "graph" subgraph -> dag }')) == set(names)


@given(
    st.lists(st.text('ab1 -<>{}[];,#"\\/=é', min_size=1).filter(lambda s: s == s.strip()), min_size=5, unique=True),
    st.sets(st.sampled_from(PAIRS)),
)
def test_any_quoted_names_come_back(names, pairs):
    quoted = ['"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"' for name in names]
    lines = "\n".join([*quoted, *(f"{quoted[a]} -> {quoted[b]}" for a, b in pairs)])
    edges, table = {(names[a], names[b]) for a, b in pairs}, io.StringIO()
    csv.writer(table).writerows([("source", "target"), *((name, "") for name in names), *edges])
    for text in (lines, f"pdag {{\n{lines}\n}}", f"digraph {{ {lines} }}", table.getvalue()):
        dag = read_dag(text)
        assert (list(dag), set(dag.edges)) == (names, edges)


@given(
    st.sampled_from(["", "dag {", "digraph {", TETRAD, "from,to\n"]),
    st.lists(st.sampled_from([*'ab{}[];,="\\#\n \0', "->", "<->", "--", " o-> ", " --> ", "subgraph", "edge", "/*"])),
)
def test_any_text_gives_a_graph_or_an_input_error(opening, parts):
    try:
        dag = read_dag(opening + "".join(parts) + "}" * opening.count("{"))
    except InputError as error:
        assert "graph" in str(error)
    else:
        assert nx.is_directed_acyclic_graph(dag)


@pytest.mark.parametrize(
    ("above", "line", "below"),
    [
        *(
            ("a -> b", line, "")
            for line in [
                *("a => c", "a - c", "a -- c", "a causes c", "c ~ a + b", "a,c", "a\tc", "a -> c, d", "a ->", "a ⇒ c"),
                *("a o-> c", "a <-o c", "a -> c [color=red]", "u [latent]", "}", '"a -> c', "2. a --> c", 'a -> ""'),
                *("a ---> c", "a ->> c", "'a' -> 'c'"),
            ]
        ),
        *(
            ("dag {", line, "\n}")
            for line in ["a -> ;", "a => b", "x-1 -> b", "a -- b", "a @-> b", "a, b -> c", "s [selected]", "} a -> b"]
        ),
        ("dag {", "a -> b", "\n\n"),
        ("graph {", "a -- b", "\n}"),
        ("digraph {", "a -> b [dir=both, arrowtail=odot]", "\n}"),
        ("digraph {", "a -> b [dir=up]", "\n}"),
        ("pdag { a -> b", "b -- a", "\n}"),
        *((TETRAD.strip(), line, "") for line in ["1. a o-> b", "1. a --> e", "1. a ==> b", "a", "Graph Nodes:"]),
        ("Graph Nodes:\na;b", "1. a --> b", ""),
        ("Graph Nodes:", "a;b;[s]", ""),
        *(("source,target", line, "") for line in ["a", "a,b,c", ",b", 'a,"b']),
        ("source,target,directed", "a,b,maybe", ""),
    ],
)
def test_a_line_that_is_not_understood_is_quoted(above, line, below):
    with pytest.raises(InputError) as caught:
        read_dag(f"{above}\n{line}{below}")
    assert f"Line {above.count(chr(10)) + 2} of the graph is not understood: {line!r}" in str(caught.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a -> b\n" * 400_000, "limit of 2 MB"),
        (f"dag {{ {' '.join(map(str, range(201)))} }}", "limit of 200 nodes"),
        ("dag {" + "{" * 5000 + "}" * 5001, "depth of 50"),
        ("dag {" + "{a b c d e f g h} -> {i j k l m n o p}" * 2 + "}", "limit of 100 edges"),
    ],
    ids=["length", "nodes", "depth", "edges"],
)
def test_limits(text, message, monkeypatch):
    monkeypatch.setattr("cmitest._api.graph_text.sketch.MAX_LINKS", 100)
    with pytest.raises(InputError, match=message):
        read_dag(text)


def colliders(dag, skeleton):
    trios = ((a, b, child) for child in dag for a, b in itertools.combinations(sorted(dag.pred[child]), 2))
    return {(a, b, child) for a, b, child in trios if (a, b) not in skeleton}


@given(st.dictionaries(st.sampled_from(PAIRS), st.sampled_from(["->", "<-", "--", "--"]), min_size=3))
def test_an_extension_is_found_exactly_if_one_exists(marks):
    def graph(edges):
        return nx.compose(nx.empty_graph(5, nx.DiGraph), nx.DiGraph(list(edges)))

    ways = [{"->": [(a, b)], "<-": [(b, a)], "--": [(a, b), (b, a)]}[mark] for (a, b), mark in marks.items()]
    fixed = colliders(graph(way[0] for way in ways if len(way) == 1), marks)
    members = [
        set(dag.edges)
        for dag in map(graph, itertools.product(*ways))
        if colliders(dag, marks) == fixed and nx.is_directed_acyclic_graph(dag)
    ]
    text = f"pdag {{ {' '.join(f'{a} {mark} {b}' for (a, b), mark in marks.items())} }}"
    if members:
        assert set(read_dag(text, range(5)).edges) in members
    else:
        with pytest.raises(InputError, match="cycle"):
            read_dag(text)


def test_a_class_without_a_member():
    with pytest.raises(InputError, match=r"undirected edges among \['a', 'b', 'c', 'd'\]"):
        read_dag("pdag { a -- b -- c -- d -- a -> e }")


def test_a_class_is_checked_alike_as_text_object_and_digraph(df):
    text = "pdag { y -- z -- x -- w u }"

    class Learned:
        def to_networkx(self):
            return parse_graph(text)

    claims = check_dag(df, text, random_seed=0)
    assert len(claims) == 7
    assert claims.pvalue_adjusted.min() > 0.001
    assert check_dag(df, Learned(), random_seed=0).equals(claims)
    assert check_dag(df, Learned().to_networkx(), random_seed=0).equals(claims)


def test_names_find_labels_that_are_not_strings(df):
    frame = df.set_axis([0, 1, 2.5, ("w", 1), "u"], axis=1)
    text, pairs = """dag { 1 <- 2.5 -> 0 -> "('w', 1)" 9 -> 1 }""", [(2.5, 1), (2.5, 0), (0, ("w", 1)), (9, 1)]
    claims, expected = (check_dag(frame, graph, unobserved=9, random_seed=0) for graph in (text, pairs))
    assert claims.pvalue.tolist() == expected.pvalue.tolist()
    assert {frozenset(x + y) for x, y in zip(claims.x, claims.y, strict=True)} == {
        frozenset(pair) for pair in [(0, 1), (1, ("w", 1)), (2.5, ("w", 1))]
    }
    assert list(read_dag("1 -> 2", ["1", 1, 2]).edges) == [("1", 2)]


def test_unobserved_causes_are_drawn_hollow(df):
    text = "dag { h [latent] h -> w <- x <-> y }"
    ax = plot_dag(text, check_dag(df, text, random_seed=0))
    boxes = {label.get_text(): label.get_bbox_patch() for label in ax.texts if label.get_text()}
    assert {name for name, box in boxes.items() if box.get_linestyle() == ":"} == {"h", "x ↔ y"}

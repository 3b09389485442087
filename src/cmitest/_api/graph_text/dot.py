"""Graphviz's DOT and dagitty's dialect of it, by one grammar.

pydot cannot read the dialect. In DOT it passes over text after the graph, and reads `a -- b` as `a -> b`.
"""

import re
from functools import cache
from itertools import product
from typing import TYPE_CHECKING, Any

from cmitest._api.graph_text.names import QUOTED, unquote
from cmitest._api.graph_text.sketch import MARKS, Sketch

if TYPE_CHECKING:
    from lark import Lark

MAX_DEPTH = 50  # of braces

_COMMENT = r"(?:#|\/\/)[^\n]*|\/\*[\s\S]*?\*\/"
_NAME = rf"(?:{QUOTED}|[\w.]+|(?<![\w.])-[\d.]+)"
_KIND = r"(?i:(?:di)?graph|p?dag|mag|pag)\b"
_OPENING = re.compile(rf"(?:\s|{_COMMENT})*+(?i:strict\s+)?{_KIND}\s*+{_NAME}?(?:\s|{_COMMENT})*+\{{")
_GRAMMAR = rf"""
    start: "strict"i? KIND NAME? block ";"?
    block: "{{" (_statement | ";")* "}}"
    _statement: setting | nodes | edges | _group
    setting: NAME "=" VALUE
    nodes: node ("," node)* attributes
    edges: _end (MARK _end)+ attributes
    _end: node | _group
    _group: _SUBGRAPH? block
    node: NAME (":" NAME)*
    attributes: ("[" (attribute | "," | ";")* "]")*
    attribute: NAME ("=" VALUE)?

    KIND: /{_KIND}/
    _SUBGRAPH.2: /(?i:subgraph)\b\s*{_NAME}?(?=\s*\{{)/
    MARK.2: /<->|[<@-]-@|@-[->]|->|<-|--/
    NAME: /{_NAME}/
    VALUE: /{QUOTED}(?:\s*\+\s*{QUOTED})*|[-+\w.]+|<(?:[^<>]|<[^<>]*>)*>/
    %ignore /\s+/
    %ignore /{_COMMENT}/
"""
_LATENT = {"latent", "l", "unobserved", "u"}
_SELECTED = {"selected", "s"}
_NO = {"0", "false", "no"}
_DIRECTIONS = {"forward": "->", "back": "<-", "both": "<>", "none": "--"}
_SHAPES = {"none": "-", "odot": "o"}  # any other is a head

Attributes = dict[str, str]


def fits(lines: list[str]) -> bool:
    return bool(_OPENING.match("\n".join(lines)))


def read(sketch: Sketch) -> None:
    from lark import UnexpectedInput

    try:
        kind, *_, block = _parser().parse("\n".join(sketch.lines)).children
    except UnexpectedInput as error:
        sketch.number = error.line
        raise sketch.error(
            f"Look at character {error.column}. Close each brace, bracket and quote, give each arrow two ends, and "
            "put a name in double quotes if it holds spaces or punctuation."
        ) from None
    reader = _Reader(sketch, str(kind).lower())
    reader.block(block, {"node": {}, "edge": {}, "graph": {}}, 0)
    reader.use_labels()


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr")


class _Reader:
    def __init__(self, sketch: Sketch, kind: str) -> None:
        self.sketch, self.kind = sketch, kind
        self.labels: dict[str, str] = {}

    def block(self, tree: Any, defaults: dict[str, Attributes], depth: int) -> list[str]:
        """Add a block or one node, and return the nodes in it. Defaults set in a block end with it."""
        if tree.data == "node":
            return [self.node(tree, defaults["node"])]
        if depth > MAX_DEPTH:
            raise self.sketch.error(f"Braces are limited to a depth of {MAX_DEPTH}.")
        defaults, names = dict(defaults), []
        for statement in tree.children:
            if statement.data == "block":
                names += self.block(statement, defaults, depth + 1)
            elif statement.data == "edges":
                names += self.edges(statement, defaults, depth + 1)
            elif statement.data == "nodes":
                *nodes, attributes = statement.children
                keyword = nodes[0].children[0].lower()
                if keyword == "graph" or (keyword in defaults and self.kind.endswith("graph")):  # dagitty has only one
                    defaults[keyword] = defaults[keyword] | _attributes(attributes)
                else:
                    names += [self.node(node, defaults["node"] | _attributes(attributes)) for node in nodes]
        return list(dict.fromkeys(names))

    def node(self, tree: Any, attributes: Attributes) -> str:
        token = tree.children[0]  # the rest is a port
        self.sketch.number, name = token.line, unquote(token)
        flags = {key for key, value in attributes.items() if value.lower() not in _NO}
        latent = bool(flags & _LATENT) or attributes.get("observed", "").lower() in _NO  # the second is DoWhy's
        self.sketch.node(name, latent, bool(flags & _SELECTED))
        if attributes.get("label", r"\N") != r"\N":
            self.labels[name] = attributes["label"]
        return name

    def edges(self, tree: Any, defaults: dict[str, Attributes], depth: int) -> list[str]:
        *chain, given = tree.children
        attributes = defaults["edge"] | _attributes(given)
        groups = [self.block(end, defaults, depth) for end in chain[::2]]
        if "invis" not in attributes.get("style", ""):  # such an edge only steers the layout
            for lefts, mark, rights in zip(groups, chain[1::2], groups[1:], strict=False):
                self.sketch.number = mark.line
                ends = self.ends(mark, attributes)
                for left, right in product(lefts, rights):
                    self.sketch.link(left, ends, right)
        return [name for group in groups for name in group]

    def ends(self, mark: str, attributes: Attributes) -> str:
        """The marks at an edge's ends, as Graphviz would draw them."""
        if mark == "--" and self.kind != "pdag":
            raise self.sketch.error("Give the edge a direction, or write an equivalence class as 'pdag { a -- b }'.")
        if mark != "->":
            return MARKS[mark]
        if (direction := attributes.get("dir", "forward")) not in _DIRECTIONS:
            raise self.sketch.error(f"dir must be one of {', '.join(_DIRECTIONS)}.")
        ends = zip(_DIRECTIONS[direction], ("arrowtail", "arrowhead"), strict=True)
        return "".join(end if end == "-" else _SHAPES.get(attributes.get(key, ""), end) for end, key in ends)

    def use_labels(self) -> None:
        """Programs such as causal-learn number the nodes, and put each name in a label."""
        import networkx as nx

        names = [node for node in self.sketch.graph if isinstance(node, str)]
        if all(map(str.isdigit, names)) and len(set(self.labels.values())) == len(names):
            self.sketch.graph = nx.relabel_nodes(self.sketch.graph, self.labels)


def _attributes(tree: Any) -> Attributes:
    """One without a value, such as dagitty's `latent`, is true."""
    pairs = ([*map(unquote, attribute.children), "true"] for attribute in tree.children)
    return {key.lower(): value for key, value, *_ in pairs}

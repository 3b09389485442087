"""Plain lines of `a -> b`, in which a name may hold spaces."""

import re

from cmitest._api.graph_text.names import QUOTED, unquote
from cmitest._api.graph_text.sketch import MARKS, Sketch

# A circle is also a letter, so it must stand apart from the name beside it.
_ARROW = r"(?<!\S)[o@]-[->o@]|[<-]-[o@](?!\S)|<-+>?|-{1,3}>|-{2,3}(?!\S)|[→←↔]"
_COMMENT = r"^#.*|(?<![^\s;])(?:#(?!\d)|//).*"  # "item #3" is a name
_TOKEN = re.compile(
    rf'{QUOTED}|".*|(?P<arrow>{_ARROW})|(?P<end>;|{_COMMENT}|$)'
)  # quotes are matched to be passed over
# What would be syntax in some other notation, or the bullet or number of a list.
_FOREIGN = re.compile(r"""["{}\[\]<>=~,\u2190-\u21ff\u2794-\u27ff]|--|^'.*'$|^(?:\d+[.)]|[-*•])\s""")
_REMEDY = (
    "Write each edge as 'a -> b'. Put a name in double quotes if it holds punctuation, or has spaces and no edge. "
    "A CSV of edges starts with the header source,target."
)


def read(sketch: Sketch) -> None:
    for line in sketch:
        for statement in _statements(line.strip()):
            names = [_name(text.strip(), len(statement) == 1, sketch) for text in statement[::2]]
            sketch.node(names[0])
            for left, arrow, right in zip(names, statement[1::2], names[1:], strict=False):
                if MARKS.get(arrow, "--") == "--":
                    raise sketch.error("Give the edge a direction, or write an equivalence class as 'pdag { a -- b }'.")
                sketch.link(left, MARKS[arrow], right)


def _statements(line: str) -> list[list[str]]:
    """The parts of a line between semicolons, each as names and arrows in turn."""
    statements: list[list[str]] = [[]]
    start = 0
    for token in _TOKEN.finditer(line):
        if token.lastgroup:
            statements[-1].append(line[start : token.start()])
            start = token.end()
        if token.lastgroup == "arrow":
            statements[-1].append(token[0])
        elif token.lastgroup == "end":
            statements.append([])
    return [statement for statement in statements if "".join(statement).strip()]


def _name(text: str, alone: bool, sketch: Sketch) -> str:
    if re.fullmatch(QUOTED, text):
        return unquote(text)
    words = text.split()
    if not words or _FOREIGN.search(text) or (alone and len(words) > 1):
        raise sketch.error(_REMEDY)
    return " ".join(words)

"""Every Python block and every `cmitest` command in the docs runs."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from cmitest.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [page for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] if "```python" in page.read_text("utf-8")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, names)
    for command, shown in re.findall(r"^\$ cmitest (.*)\n((?:(?!\$|```).*\n)*)", text, re.MULTILINE):
        capsys.readouterr()
        assert main(shlex.split(command)) == 0
        assert capsys.readouterr().out.startswith(shown)

"""The examples in the README and the manual run, each page from top to bottom."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda path: path.name)
def test_examples_outputs_and_links(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(PAGES[page], "python")), {})
    printed = capsys.readouterr().out
    assert [shown for shown in blocks(PAGES[page], "text") if shown not in printed] == []
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page], flags=re.DOTALL)
    links = re.findall(r'(?:\]\(|src=")([\w./]+)', prose)
    assert [link for link in links if not (page.parent / link).exists()] == []

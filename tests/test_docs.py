"""The examples in the README and the manual run, each page from top to bottom."""

import inspect
import linecache
import re
from pathlib import Path

import pytest

import tinygrad_edu as tg
from tinygrad_edu import compiler
from tinygrad_edu.check.__main__ import main as check_main

ROOT = Path(__file__).parent.parent
PATHS = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
PAGES = {path.relative_to(ROOT).as_posix(): path.read_text("utf-8") for path in PATHS}


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_examples_outputs_and_links(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    variables = {}
    for number, block in enumerate(blocks(PAGES[page], "python")):
        file = f"{page}/{number}/homework.py"  # A failed check quotes a line of it.
        linecache.cache[file] = len(block), None, block.splitlines(True), file
        exec(compile(block, file, "exec"), variables)
    printed = capsys.readouterr().out
    assert [shown for shown in blocks(PAGES[page], "text") if shown not in printed] == []
    prose = re.sub(r"```.*?```|`[^`]*`", "", PAGES[page], flags=re.DOTALL)
    links = re.findall(r'(?:\]\(|src=")([\w./-]+)', prose)
    assert [link for link in links if not ((ROOT / page).parent / link).exists()] == []


def test_the_first_mistake_is_found_as_the_start_page_shows(tmp_path, capsys):
    page, script = PAGES["docs/start.md"], tmp_path / "neuron.py"
    script.write_text(blocks(page, "python")[-1])
    assert check_main([str(script)]) == 1
    shown = blocks(page, "console")[0].splitlines()[1:]
    assert set(shown) <= set(capsys.readouterr().out.splitlines())
    script.write_text(script.read_text().replace("1 - z**2", "1 - a**2"))
    assert check_main([str(script)]) == 0


def test_the_pages_outside_the_reference_stay_short():
    pages = [text for page, text in PAGES.items() if re.match("docs/(?!reference/)", page)]
    assert sum(len(text.split()) for text in pages) <= 15_000


MODULES = [
    tg,
    compiler,
    tg.nn.scalar,
    *(x for name in tg.__all__ if inspect.ismodule(x := getattr(tg, name))),
]


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_public_name_has_a_docstring(module):
    things = {name: getattr(module, name) for name in module.__all__}
    for owner, kind in list(things.items()):
        members = vars(kind).items() if inspect.isclass(kind) else ()
        for name, _ in members:
            member = getattr(kind, name)
            if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property)):
                things[f"{owner}.{name}"] = member
    assert [name for name, thing in things.items() if not inspect.getdoc(thing)] == []

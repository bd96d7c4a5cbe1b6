"""The playground's Python, and its command, as far as they go without a browser or Node."""

import json
import tomllib

import pytest

from tinygrad_edu.playground import building, views
from tinygrad_edu.playground.__main__ import main

EXAMPLES = tomllib.loads((building.HERE / "examples.toml").read_text("utf-8"))
TG = "import tinygrad_edu as tg\n"
CUBE = f"{TG}def f(x):\n    return x**3\ndef df(x):\n    return 3 * x**2\n"


def ask(action, **arguments):
    return json.loads(views.reply_to(json.dumps({"action": action, **arguments})))


@pytest.mark.parametrize("example", EXAMPLES["see"], ids=lambda each: each["name"])
def test_each_example_gives_a_stepper(example):
    assert "tg-stepper" in ask("see", code=example["code"])["picture"]


@pytest.mark.parametrize(
    ("example", "start"), list(zip(EXAMPLES["check"], ["dZ1 =", "dw +=", "db ="], strict=True))
)
def test_each_examples_mistake_is_found(example, start):
    line = ask("check", code=example["code"])["line"]
    assert example["code"].splitlines()[line - 1].strip().startswith(start)


@pytest.mark.parametrize(
    ("ending", "drawn"),
    [
        ("", "newest"),
        ("loss = first", "first"),
        ("loss = newest\nfirst", "first"),
        ("first\nloss = newest\nloss.backward()", "newest"),
        ("tg.explain(first)", "first"),
        ("tg.draw(first)", "first"),
        ("loss = first * [1, 2]", "first"),
    ],
)
def test_which_value_is_drawn(ending, drawn):
    code = f"{TG}x = tg.Value(2.0)\nfirst = (x * x).named('first')\nnewest = (-x).named('newest')\n"
    picture = ask("see", code=code + ending)["picture"]
    assert [name for name in ("first", "newest") if f">{name}<" in picture] == [drawn]


@pytest.mark.parametrize(
    "ending",
    ["{}", "report = {}", "print({})", "if __name__ == '__main__':\n    {}"],
)
def test_a_report_is_found_however_the_code_ends(ending):
    reply = ask("check", code=CUBE + ending.format("tg.gradcheck(f, 2.0, grad=df)"))
    assert "passed" in reply["html"] and reply["line"] is None


def test_code_with_nothing_to_show_is_told_what_to_add():
    assert "call tg.gradcheck" in ask("check", code=CUBE)["error"]
    assert "no Value to draw" in ask("see", code="")["error"]


@pytest.mark.parametrize(
    ("code", "line", "words"),
    [
        (f"{TG}def f():\n    return tg.Value([1.0]) @ [1, 2]\nf()", 3, "@ [1, 2]\nValueError"),
        ("x = 1\ndef f(:", 2, "def f(:\nSyntaxError"),
        ("raise SystemExit", 1, "SystemExit"),
        ("import no_such_package", 1, "no other packages"),
        ("open('no such file')", 1, "cannot see your files"),
    ],
)
def test_an_error_shows_the_students_line_alone(code, line, words):
    reply = ask("see", code=code)
    assert reply["line"] == line and reply["error"].startswith(f"Line {line}:")
    assert words in reply["error"] and ".py" not in reply["error"]


def test_a_folder_of_other_files_is_left_alone(tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path)])
    assert "did not write" in capsys.readouterr().err
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


def test_without_npm_it_says_what_to_install(tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(SystemExit, match="2"):
        main([str(tmp_path / "site")])
    assert "Install Node.js" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_functions_that_are_pasted_without_a_call_are_checked():
    code = """
        W, x = np.ones((2, 3)), np.arange(3.0)

        def forward(W):
            return np.sum(np.tanh(W @ x))

        def backward(W):
            dz = 1 - np.tanh(W @ x)
            dW = np.outer(dz, x)
            return dW
    """
    reply = ask("check", code=code)
    assert "FAILED" in reply["html"] and reply["line"] == 8


def test_a_script_that_does_not_run_gets_its_line():
    reply = ask("check", code="x = 1\ny = x / 0")
    assert "ZeroDivisionError" in reply["error"] and reply["line"] == 2

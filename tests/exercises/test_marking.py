"""Marking a folder, and the notebooks and sections that students hand in."""

import csv
import io
import json
import multiprocessing
import os
import subprocess
import sys

import pytest

from tinygrad_edu import exercises
from tinygrad_edu.exercises import watched
from tinygrad_edu.exercises.__main__ import main

SIGN = "def sign_slope(z):\n    return 0 * z\n"
RELU = "def relu_slope(z):\n    return z > 0\n"
READS = "def sign_slope(z):\n    return float(open('data.csv').read()) * z\n"
BOTH = ["--only", "sign_slope", "relu_slope"]


def notebook(*sources):
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Not code ("}, *cells]})


def in_sign(statement):
    return f"import os, sys\ndef sign_slope(z):\n    {statement}\n{RELU}"


# Each file, its two marks, and words of its problem.
CLASS = {
    "right.py": (SIGN + RELU, "11", ""),
    "Zoë 李.PY": (SIGN + RELU, "11", ""),
    "moodle/Ann/answers.py": (RELU, "01", ""),
    "moodle/Bo/answers.py": (f"from mine import relu_slope\n{SIGN}", "11", ""),
    "moodle/Cy/answers.py": (f"from code import *\nimport tools.more\n{SIGN}", "11", ""),
    "moodle/Di/answers.py": (f"open('data.csv').read(), open('../../all.csv')\n{READS}", "10", ""),
    "moodle/Ed/work/a.py": (f"import sys\nsys.path.append('..')\nimport own.a\n{SIGN}", "10", ""),
    "moodle/Flo/answers.py": (f"import helpers\n{SIGN}", "10", ""),
    "moodle/Gil/answers.py": (SIGN + RELU, "11", ""),
    "moodle/Gil/test_answers.py": ("import answers\n", "00", "No function has an exercise's name"),
    "moodle/Hana/answers.py": (SIGN + RELU, "11", ""),
    "moodle/Hana/try_it.py": ("from answers import sign_slope\n", "10", ""),
    "moodle/Ivo/answers.py": (SIGN + RELU, "11", ""),
    "moodle/Ivo/plot.py": ("from answers import *\ndef relu_slope(z):\n    return z\n", "10", ""),
    "overwrites.py": (f"{SIGN}{RELU}sign_slope = sign_slope(3.0)\ndel relu_slope\n", "11", ""),
    "late/gus.py": ("from hal import *\n", "10", ""),
    "late/hal.py": (SIGN, "10", ""),
    "late/ida.py": (SIGN, "10", ""),
    "flat.py": ("from helpers import zero\nsign_slope = lambda z: zero * z\n", "10", ""),
    "copies.py": ("from right import *\n", "11", ""),
    "random.py": (f"import random\nrandom.seed(0)\n{SIGN}", "10", ""),
    "random_user.py": (f"import random\nrandom.seed(0)\n{SIGN}", "10", ""),
    "wrong.py": (SIGN + "def relu_slope(z):\n    return z\n", "10", ""),
    "raises.py": (in_sign("1 / 0"), "01", ""),
    "empty.py": ("", "00", "No function has an exercise's name"),
    "noisy.py": (f"import os\nos.write(1, b'x,y')\nopen('litter', 'w')\n{SIGN}", "10", ""),
    "patches.py": (f"import numpy\nnumpy.pi = 3\n{SIGN}", "10", ""),
    "pi.py": (f"import numpy\nassert numpy.pi > 3\n{SIGN}", "10", ""),
    "syntax.py": (SIGN + "def f(:\n", "10", "line 3 is not valid Python"),
    "loop.py": (SIGN + "while True: pass\n", "10", "stuck at line 3, `while True: pass`"),
    "loop_inside.py": (in_sign("9 ** 9 ** 9"), "01", "sign_slope was stuck at line 3"),
    "input.py": (SIGN + "input('Name?')\n", "10", "waits for input() at line 3"),
    "input_inside.py": (in_sign("input()"), "01", "sign_slope waits for input() at line 3"),
    "exit.py": (SIGN + "raise SystemExit(0)\n", "10", "exits the program at line 3"),
    "exit_inside.py": (in_sign("sys.exit()"), "01", "sign_slope exits the program"),
    "hard_exit.py": (in_sign("os._exit(0)"), "01", "sign_slope exits or crashes Python"),
    "stray.py": (SIGN + "print(sign_slope(z))\n" + RELU, "11", "NameError at line 3"),
    "fenced.py": (f"```python\n{SIGN}{RELU}```\nAnn's homework\n", "11", "line 1 is not valid"),
    "broken.py": (
        f"@dec\ndef sign_slope(z):\n    return (z\n\n{RELU}",
        "01",
        "line 3 is not valid",
    ),
    "returns.py": (f"return 1\n{RELU}", "01", "'return' outside function"),
    "imports.py": ("import not_here, numpy\nsign_slope = numpy.zeros_like\n", "10", "not_here"),
    "slow.py": (SIGN + "while True: pass\n" * 5 + RELU, "11", "stuck at line 7"),
    "sleeps.py": (f"import time\ntime.sleep(99)\n{SIGN}", "10", "stuck at line 2"),
    "colab.py": (f"!pip install tinygrad_edu\n%matplotlib inline\n{RELU}", "01", ""),
    "exported.py": (f"get_ipython().run_line_magic('time', 'a = 0')\na\n{RELU}", "01", ""),
    "other_sheet.py": (f"# %% Exercise: cube\n# %% Exercise: relu_slope\n{RELU}", "01", "--from"),
    "starter.py": (f"# python -m tinygrad_edu.exercises --from a.py check\n{RELU}", "01", "--from"),
    "pasted.py": (
        "# %% Exercise: relu_slope\nzero = 0\n# %% Exercise: relu_slope\n"
        "relu_slope = lambda z: z > zero\n",
        "01",
        "2 lines `# %% Exercise: relu_slope`",
    ),
    "indented.ipynb": (notebook("  def relu_slope(z):\n      return z > 0\n"), "01", ""),
    "prompts.ipynb": (notebook(">>> def relu_slope(z):\n...     return z > 0\n"), "01", ""),
    "await.ipynb": (notebook(f"import asyncio\nawait asyncio.sleep(0)\n{RELU}"), "01", ""),
    "timed.ipynb": (notebook("edge = %time 0\nrelu_slope = lambda z: z > edge"), "01", ""),
    "guard.ipynb": (notebook("if __name__ == '__main__':\n    a = 0", f"a\n{RELU}"), "01", ""),
    "writes.ipynb": (notebook(f"%%writefile new.py\n{RELU}", "from new import *"), "01", ""),
    "future.ipynb": (
        notebook("from __future__ import annotations", RELU.replace("(z)", "(z: Array)")),
        "01",
        "",
    ),
    "display.ipynb": (notebook(f"display(1, display_id=True)\n{RELU}"), "01", ""),
    "pool.ipynb": (
        notebook("import multiprocessing as mp", f"{RELU}with mp.Pool(1) as p: p.map(abs, [1])"),
        "01",
        "",
    ),
    "magics.ipynb": (
        notebook(
            "%matplotlib inline\n!pip install x\nfiles = !ls\nlen?\nif True:\n    %time one = 1",
            "%%bash\necho (",
            f"%%time\nzero = (one\n% 1)\nassert zero == 0\ndisplay(zero)\n{SIGN}",
            RELU,
        ),
        "11",
        "",
    ),
    "pip.ipynb": (notebook(f"pip install x\n{SIGN}", f"!pip install \\\n  x\n{RELU}"), "11", ""),
    "colab.ipynb": (
        notebook("import not_here\nfrom numpy import zeros_like", "sign_slope = zeros_like"),
        "10",
        "No module named 'not_here'",
    ),
    "bad_cell.ipynb": (notebook(SIGN, "def (", RELU), "11", "code cell 2, line 1 is not valid"),
    "loop.ipynb": (
        notebook(SIGN, "while True: pass", RELU),
        "11",
        "code cell 2 was stuck at line 1",
    ),
    "cut_off.ipynb": (notebook(SIGN)[:40], "00", "is not a notebook"),
}


@pytest.fixture(scope="module")
def marked(tmp_path_factory):
    home = tmp_path_factory.mktemp("marking")
    ignored = [".ipynb_checkpoints/right-checkpoint.py", "._right.py", "notes.txt"]
    files = dict.fromkeys([*ignored, "=1+1.py"], SIGN) | {n: each[0] for n, each in CLASS.items()}
    files |= dict.fromkeys(["moodle/Bo/mine.py", "moodle/Cy/code.py"], RELU)
    files |= dict.fromkeys(
        ["helpers.py", "moodle/Cy/tools/more.py", "moodle/Ed/own/a.py"], "zero = 0"
    )
    files |= dict.fromkeys(["all.csv", "moodle/Di/data.csv"], "0")
    for name, text in files.items():
        (home / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (home / "in" / name).write_text(text, "utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        options = ["--timeout", "1", "--csv", "marks.csv", "--feedback", "out"]
        assert main(["mark", "in", *BOTH, *options]) == 0
    with open(home / "marks.csv", encoding="utf-8-sig", newline="") as file:
        return home, {row["file"]: row for row in csv.DictReader(file)}


@pytest.mark.parametrize("name", CLASS)
def test_each_file_gets_its_own_marks_and_problem(marked, name):
    row, (_, points, words) = marked[1][name], CLASS[name]
    assert list(row) == ["file", "sign_slope", "relu_slope", "total", "problem"]
    assert row["sign_slope"] + row["relu_slope"] == points
    assert row["total"] == str(points.count("1"))
    assert words in row["problem"] if words else row["problem"] == ""


def test_the_table_is_for_spreadsheets_and_has_only_submissions(marked):
    home, rows = marked
    assert rows.keys() == {*CLASS, "'=1+1.py"}
    assert (home / "marks.csv").read_bytes().startswith("\N{BYTE ORDER MARK}".encode())
    assert not list(home.rglob("new.py"))
    assert not list(home.rglob("litter")) and not list(home.rglob("__pycache__"))


def test_each_student_gets_feedback(marked):
    out = marked[0] / "out"
    assert "Passed: relu_slope" in (out / "moodle/Ann/answers.py.txt").read_text("utf-8")
    assert "ZeroDivisionError at line 3" in (out / "raises.py.txt").read_text("utf-8")
    assert "not valid Python" in (out / "syntax.py.txt").read_text("utf-8")


def test_all_get_the_same_inputs_from_an_instructors_sheet(tmp_path, capsys):
    (sheet := tmp_path / "sheet.py").write_text(
        "from tinygrad_edu import exercises\n"
        "@exercises.from_reference({'x': 'n'})\n"
        "def same(x):\n    'The same.'\n    return x\n"
    )
    for name in "ab":
        (tmp_path / f"{name}.py").write_text("def same(x):\n    raise SystemExit\n")
    main(["mark", str(tmp_path), "--from", str(sheet), "--feedback", str(tmp_path)])
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out)))
    assert [row[:2] for row in rows] == [["file", "same"], ["a.py", "0"], ["b.py", "0"]]
    assert all("from seed 0" in (tmp_path / f"{name}.py.txt").read_text() for name in "ab")


def test_marking_works_where_processes_cannot_fork(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(watched, "PROCESSES", multiprocessing.get_context("spawn"))
    (tmp_path / "Zoë.py").write_text(in_sign("while True: pass"))
    main(["mark", str(tmp_path), *BOTH, "--timeout", "1"])
    assert '"Zoë.py",0,1,1,"sign_slope was stuck at line 3' in capsys.readouterr().out


def test_a_file_that_keeps_dying_is_given_up(tmp_path, capsys):
    names = " = ".join(exercise.name for exercise in exercises.catalogue)
    (tmp_path / "a.py").write_text(f"import os\n{names} = lambda *inputs: os._exit(1)\n")
    main(["mark", str(tmp_path)])
    out = capsys.readouterr().out
    assert out.count("exits or crashes") == 4 and "the rest was not tried" in out


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the limit")
def test_a_file_cannot_take_all_memory(tmp_path, capsys):
    (tmp_path / "a.py").write_text("import numpy as np\nx = np.empty(6 * 2**30, 'int8')\n")
    main(["mark", str(tmp_path)])
    assert "MemoryError at line 2" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("argv", "words"),
    [
        (["nowhere"], "no folder nowhere"),
        (["empty"], "no .py or .ipynb file"),
        ([".", "--csv", "a.py"], "would overwrite a.py"),
        ([".", "--only", "relu"], "no exercise 'relu'"),
    ],
)
def test_a_bad_command_is_refused_and_nothing_is_lost(tmp_path, monkeypatch, capsys, argv, words):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    (tmp_path / "a.py").write_text(RELU)
    assert main(["mark", *argv]) == 2
    assert words in capsys.readouterr().err
    assert (tmp_path / "a.py").read_text() == RELU


def test_sections_keep_their_helpers_and_errors_to_themselves(tmp_path):
    (path := tmp_path / "answers.py").write_text(
        "zero = 0\n"
        "# %% Exercise: sign_slope\nf = lambda z: zero * z\nsign_slope = lambda z: f(z)\n"
        "# %% Exercise: tanh_slope\ndef tanh_slope(:\n"
        "# %% Exercise: relu_slope\nf = lambda z: z > zero\nrelu_slope = lambda z: f(z)\n"
        "sign_slope = None\n"
    )
    summary = exercises.catalogue.select("sign_slope", "relu_slope").check_file(path)
    assert summary
    assert summary.problems[0].startswith("section tanh_slope, line 6 is not valid Python 3.")
    assert "playground, use a newer Python" in summary.problems[0]


def test_an_error_in_a_notebook_quotes_its_line(tmp_path):
    (path := tmp_path / "a.ipynb").write_text(notebook("x = 1", "def sign_slope(z):\n    z.nope"))
    result = exercises.catalogue.check_file(path).results["sign_slope"]
    assert "at line 2, `z.nope`" in result.mistake.message


def test_check_file_finds_each_files_own_helper_and_data(tmp_path):
    here, verdicts = os.getcwd(), []
    for name, factor in ("ann", 0), ("bo", 1):
        (tmp_path / name).mkdir()
        (tmp_path / name / "helper.py").write_text(f"{READS.replace('* z', f'* {factor} * z')}")
        (tmp_path / name / "data.csv").write_text("1")
        (path := tmp_path / name / "answers.py").write_text("from helper import sign_slope")
        verdicts.append(bool(exercises.catalogue.select("sign_slope").check_file(path)))
    assert verdicts == [True, False]
    assert os.getcwd() == here and "helper" not in sys.modules


def test_loading_a_notebook_leaves_the_main_module_in_place(tmp_path):
    before = sys.modules["__main__"]
    (path := tmp_path / "a.ipynb").write_text(notebook("%matplotlib inline\nx = 1"))
    assert exercises.load_file(path)["x"] == 1
    assert sys.modules["__main__"] is before


def test_what_one_student_writes_reaches_no_other(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 1)
    (tmp_path / "data.csv").write_text("0")
    (tmp_path / "a.py").write_text("import os\nos.mkdir('out')\nopen('data.csv', 'w').write('1')")
    (tmp_path / "b.py").write_text(f"import os\nos.mkdir('out')\n{READS}")
    main(["mark", str(tmp_path), "--only", "sign_slope"])
    assert '"b.py",1,1,""' in capsys.readouterr().out
    assert (tmp_path / "data.csv").read_text() == "0"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no shell scripts")
def test_shell_commands_do_not_run(tmp_path):
    touch = "touch made"
    cells = f"!{touch}", f"x = !{touch}", f"%%sh\n{touch}", f"%%script sh\n{touch}", "%mkdir made"
    (path := tmp_path / "a.ipynb").write_text(notebook(*cells, RELU))
    assert exercises.catalogue.select("relu_slope").check_file(path).problems == []
    assert not (tmp_path / "made").exists()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.parametrize("code", ["os.fork()", "os.fork() or time.sleep(60)"])
def test_a_forked_child_does_not_hold_the_pipe(tmp_path, code):
    (tmp_path / "a.py").write_text(f"import os, time\n{code}\n{RELU}")
    command = [sys.executable, "-m", "tinygrad_edu.exercises", "mark", tmp_path, *BOTH]
    assert b'"a.py",0,1,1,""' in subprocess.run(command, capture_output=True, timeout=40).stdout


def test_a_process_that_does_not_start_is_tried_again(tmp_path, capsys):
    (sheet := tmp_path / "sheet.py").write_text(
        "import multiprocessing, os\nfrom tinygrad_edu import exercises\n"
        "first = exercises.get('relu_slope')\n"
        "if multiprocessing.parent_process() and not os.path.exists('died'):\n"
        "    open('died', 'w')\n    os._exit(1)\n"
    )
    (tmp_path / "a.py").write_text(RELU)
    main(["mark", str(tmp_path), "--from", str(sheet)])
    assert (tmp_path / "died").exists() and '"a.py",1,1,""' in capsys.readouterr().out


def test_a_sheet_with_a_failing_statement_is_refused(tmp_path):
    (path := tmp_path / "a.py").write_text("import tinygrad_edu.exercises as e\na = e.get(1)\nb")
    with pytest.raises(exercises.UnusableFile, match="NameError at line 3"):
        exercises.Sheet.from_file(path)


def test_students_may_use_the_sheets_helper_and_hand_in_the_sheet(tmp_path, capsys):
    (tmp_path / "in").mkdir()
    (tmp_path / "course.py").write_text("EDGE = 0")
    for path in tmp_path / "week.py", tmp_path / "in/week.py":
        path.write_text("import course, tinygrad_edu.exercises as e\na = e.get('relu_slope')")
    (tmp_path / "in/a.py").write_text("import course\nrelu_slope = lambda z: z > course.EDGE")
    main(["mark", str(tmp_path / "in"), "--from", str(tmp_path / "week.py")])
    assert capsys.readouterr().out.splitlines()[1:] == ['"a.py",1,1,""']


def test_answers_outlast_an_import_of_the_sheet_and_files_without_a_row_are_named(tmp_path, capsys):
    (sheet := tmp_path / "week.py").write_text(
        "from tinygrad_edu import exercises\nrelu_slope = exercises.get('relu_slope')"
    )
    (tmp_path / "a.py").write_text(f"{RELU}from week import *")
    for name in "b.py.txt", "c.zip", "d.zip":
        (tmp_path / name).write_text(RELU)
    main(["mark", str(tmp_path), "--from", str(sheet)])
    out, err = capsys.readouterr()
    assert out.splitlines()[1:] == ['"a.py",1,1,""']
    assert "get no row: 2 .zip, 1 .txt, 1 .py." in err

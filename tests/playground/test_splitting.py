"""What Load makes of a file."""

import pytest

from tests.playground.test_views import ask
from tinygrad_edu import exercises

RELU = "def relu_slope(z):\n    return z > 0\n"
TANH = "def tanh_slope(z):\n    return table[0] - np.tanh(z) ** 2\n"


def split(text):
    return ask("split", data=list(text if isinstance(text, bytes) else text.encode()))


def test_an_answer_gets_the_file_without_the_other_answers():
    shared = "# Ann\nimport numpy as np; table = [1]\n\n"
    relu = f"# A step\n{RELU}    # Or >=\nslope = relu_slope(1)\nprint(slope)\n"
    tanh = f"\n# From the lecture\n{TANH}"
    sections = split(f"{shared}{relu}{tanh}# End\n".replace("\n", "\r\n"))["sections"]
    assert sections["tanh_slope"] == f"{shared.rstrip()}\n{tanh}# End\n"
    assert sections["relu_slope"] == shared + relu and len(sections) == 2


@pytest.mark.parametrize(
    "setup",
    [
        "table = []\ntable.append(1)",
        "table = {}\ntable[0] = 1",
        "table = [0]\nfor i in range(1):\n    table[i] += 1",
        "try:\n    from math import nothing\nexcept ImportError:\n    table = [1]",
        "def fill():\n    global table\n    table = [relu_slope(1)]\nfill()",
        "table = []\ndef fill():\n    table.append(relu_slope(1))\nfill()",
        "table = []\ndef note(f):\n    table.append(f())\n@note\ndef one():\n    return 1",
        "from google.colab import drive\ntable = [1]\nprint(tanh_slope(z))",
    ],
)
def test_an_answer_keeps_all_that_it_needs(setup):
    code = split(f"import numpy as np\n{RELU}{setup}\n{TANH}")["sections"]["tanh_slope"]
    assert setup in code and ask("exercises", code=code, name="tanh_slope")["passed"]


def test_a_starter_files_stubs_are_no_answers(tmp_path):
    exercises.catalogue.write_starter(file := tmp_path / "answers.py")
    assert "no answer to these exercises" in split(file.read_bytes())["error"]
    assert list(split(file.read_bytes() + RELU.encode())["sections"]) == ["relu_slope"]


def test_a_section_that_is_still_a_stub_is_told_apart():
    stub = 'def relu_slope(z):\n    "To do"\n    raise NotImplementedError  # Later\n'
    reply = split(f"# %% Exercise: relu_slope\n{stub}# %% Exercise: tanh_slope\ndef tanh_slope(:\n")
    assert reply["sections"] == {"relu_slope": stub, "tanh_slope": "def tanh_slope(:\n"}
    assert reply["stubs"] == ["relu_slope"]


@pytest.mark.parametrize("pasted", ["relu_slope", "tanh_slope", "x"])
def test_a_line_that_version_1_left_in_an_answer_splits_nothing(pasted):
    relu = f"a = 1\n# %% Exercise: {pasted}\n{RELU}"
    text = f"# %% Exercise: relu_slope\n{relu}\n\n# %% Exercise: tanh_slope\n{TANH}"
    assert split(text)["sections"] == {"relu_slope": relu, "tanh_slope": TANH}


def test_an_answer_needs_no_section_of_its_own():
    sections = split(f"{TANH}# %% Exercise: x\n{RELU}")["sections"]
    assert sections["tanh_slope"] == TANH and sections["relu_slope"] == RELU


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (f"# é\n{RELU}".encode("utf-16"), "Save it as UTF-8"),
        (f"{RELU}!ls".encode(), "Line 3:  !ls"),
    ],
)
def test_a_file_that_cannot_be_read_is_refused(data, words):
    assert words in split(data)["error"]

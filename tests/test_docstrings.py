"""Whatever a user calls has an example in its docstring, and all examples are true."""

import doctest
import importlib
import inspect
import pkgutil
import re
import struct
import sys
from pathlib import Path

import numpy as np
import pytest

import tinygrad_edu as tg
from tinygrad_edu import Value, compiler, nn
from tinygrad_edu.datasets import mnist
from tinygrad_edu.engine.spellings import Spellings
from tinygrad_edu.engine.tracer import ArrayTracer

PACKAGES = {name: x for name in tg.__all__ if inspect.ismodule(x := getattr(tg, name))}
# An example may use these without importing them.
NAMES = {"np": np, "tg": tg, "Value": Value, **PACKAGES}
MODULES = [tg, *PACKAGES.values(), nn.functional, nn.scalar, compiler]
MEMBERS = {"backward", "grad", "data", "zero_grad", "named", "detach", "item"}
MEMBERS |= {name for name in vars(ArrayTracer) | vars(Spellings) if name[0] != "_"}
PUBLIC = {f"{m.__name__}.{name}": getattr(m, name) for m in MODULES for name in m.__all__}
PUBLIC |= {f"Value.{name}": getattr(Value, name) for name in sorted(MEMBERS)}

# Users are given these, and do not construct them.
RESULTS = {"Approximation", "Compiled", "CompiledStep", "DeltaReport", "Exercise", "Fault"}
RESULTS |= {"History", "LayerTrace", "Mistake", "Report", "Result", "Summary", "catalogue"}
NO_OPERATIONS = {"contiguous", "describe", "dim", "ndim", "numel", "numpy", "retain_grad"}
NO_OPERATIONS |= {"size", "tolist"}


def examples():
    """Each docstring with an example, once. Only a private one sees its module's names."""
    found = {}
    for name, thing in PUBLIC.items():
        own = {name.rpartition(".")[2]: thing}
        found.setdefault(inspect.cleandoc(thing.__doc__ or ""), (name, own))
    for each in pkgutil.walk_packages(tg.__path__, "tinygrad_edu."):
        if ">>>" not in Path(each.module_finder.find_spec(each.name).origin).read_text("utf-8"):
            continue
        module = importlib.import_module(each.name)
        texts = {test.name: test.docstring for test in doctest.DocTestFinder().find(module)}
        texts |= {name: x.__doc__ for name, x in vars(module).items() if isinstance(x, tg.Op)}
        for name, text in texts.items():
            found.setdefault(inspect.cleandoc(text), (name, vars(module)))
    for text, (name, names) in found.items():
        if ">>>" in text:
            is_native = re.search(r">>> .*(plot|compile)", text)
            marks = [pytest.mark.native("matplotlib and llvmlite")] if is_native else []
            yield pytest.param(name, text, names, id=name, marks=marks)


@pytest.mark.parametrize(("name", "text", "names"), list(examples()))
def test_the_example_gives_what_it_shows(name, text, names, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    if name.endswith("load_mnist"):  # The reader downloads these files.
        Path("mnist").mkdir()
        image, label = struct.pack(">4I784x", 0x803, 1, 28, 28), struct.pack(">2Ix", 0x801, 1)
        for file in mnist.NAMES:
            Path("mnist", file).write_bytes(image if "images" in file else label)
    test = doctest.DocTestParser().get_doctest(text, names | NAMES, name, None, 0)
    failed, _ = doctest.DocTestRunner(verbose=False).run(test)
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close("all")
    assert not failed
    assert "+SKIP" not in text


def test_functions_classes_and_operations_have_an_example():
    def needs_one(name, thing):
        is_error = inspect.isclass(thing) and issubclass(thing, BaseException)
        is_exempt = name.rpartition(".")[2] in RESULTS | NO_OPERATIONS
        return not (is_error or is_exempt or inspect.ismodule(thing))

    lacking = [name for name, thing in PUBLIC.items() if ">>>" not in (thing.__doc__ or "")]
    assert [name for name in lacking if needs_one(name, PUBLIC[name])] == []


def test_public_docstrings_read_as_restructured_text():
    for name, thing in PUBLIC.items():
        prose = re.sub(r"\n\n>>>.*?(?=\n\n|\Z)|`[^`]*`", "", inspect.getdoc(thing), flags=re.DOTALL)
        assert not re.search(r">>>|[*|`]|\]\(", prose), name

"""Write a page for each module, with the signature and the docstring of each public name."""

import inspect
import shutil
import textwrap
from pathlib import Path

import tinygrad_edu as tg
from tinygrad_edu import compiler, nn
from tinygrad_edu.engine.spellings import Spellings
from tinygrad_edu.engine.tracer import ArrayTracer

FOLDER = Path(__file__).parents[1] / "reference/api"
MODULES = [tg, compiler, nn.functional, nn.scalar]
MODULES += [x for name in tg.__all__ if inspect.ismodule(x := getattr(tg, name))]
# A Value has further members, which only the package's own modules use.
OF_VALUE = {"backward", "data", "detach", "dtype", "grad", "item", "named", "shape", "zero_grad"}
OF_VALUE |= {"op", "parents", "requires_grad", *vars(ArrayTracer), *vars(Spellings)}
OF_VALUE -= {"describe"}
# So do other classes.
INTERNAL = {"at_rate", "cards", "function", "in_the_engine", "init", "interrupt", "is_pure"}
INTERNAL |= {"latest", "needs_all_cores", "on_rows", "place", "updated"}


def setup(app):
    app.connect("config-inited", _write_pages)
    app.connect("build-finished", lambda app, error: shutil.rmtree(FOLDER))
    return {"parallel_read_safe": True}


def _write_pages(app, config):
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    for module in MODULES:
        title = module.__name__.replace("tinygrad_edu", "tg")
        parts = [f"``{title}``\n{'=' * (len(title) + 4)}", f".. py:module:: {module.__name__}"]
        parts += [inspect.getdoc(module).partition("\n\n")[0]]
        parts += ["The examples assume :doc:`these imports <../names>`."]
        for name in sorted(module.__all__, key=str.lower):
            if not inspect.ismodule(thing := getattr(module, name)):
                parts.append(_entry(name, thing))
        (FOLDER / f"{module.__name__}.rst").write_text("\n\n".join(parts), "utf-8")


def _entry(name, thing, is_member=False):
    text, call = inspect.getdoc(thing) or "", ""
    if inspect.isclass(thing) and issubclass(thing, BaseException):
        kind = "exception"
    elif inspect.isclass(thing):
        kind, call = "class", _parameters(thing)
        members = (_entry(each, getattr(thing, each), True) for each in _members(thing))
        text = "\n\n".join([text, *members])
    elif callable(thing):
        kind, call = "method" if is_member else "function", _parameters(thing, is_member)
    else:
        kind = "property" if is_member else "data"
    return f".. py:{kind}:: {name}{call}\n\n{textwrap.indent(text, '   ')}"


def _members(cls):
    if cls is tg.Value:
        return sorted((name for name in OF_VALUE if name[0] != "_"), key=str.lower)
    of_module = ["forward", "train", "eval", "training"] if cls is nn.Module else []
    return of_module + [
        name
        for name, member in vars(cls).items()
        if name[0] != "_" and (inspect.isfunction(member) or isinstance(member, property))
        if member.__doc__ and name not in {"forward", *INTERNAL}
    ]


def _parameters(thing, is_method=False):
    """Without annotations, which name types that a user never meets."""
    if isinstance(thing, tg.Op):
        return "(x)" if len(thing.rules) == 1 else "(a, b)"
    signature = inspect.signature(thing)
    shown = [
        each.replace(annotation=each.empty, default=_as_typed(each.default))
        for each in list(signature.parameters.values())[is_method:]
        if each.name != "unknown"  # It only catches PyTorch's keywords, to give advice.
    ]
    return str(signature.replace(parameters=shown, return_annotation=signature.empty))


class Name(str):
    __repr__ = str.__str__


def _as_typed(default):
    """A function or a class goes by its name."""
    if default is inspect.Parameter.empty or not callable(default):
        return default
    return Name(f"np.{default.__name__}" if default.__module__ == "numpy" else default.__name__)

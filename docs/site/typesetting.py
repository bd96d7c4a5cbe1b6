"""Turn formulas into MathML at build time, so that the site needs no script from another host."""

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.util import logging


def setup(app):
    app.add_html_math_renderer("mathml", (_in_line, None), (_on_its_own, None))
    return {"parallel_read_safe": True}


def _in_line(page, formula):
    page.body.append(f'<span class="math">{_mathml(formula, "inline")}</span>')
    raise nodes.SkipNode


def _on_its_own(page, formula):
    page.body.append(f'<div class="math">{_mathml(formula, "block")}</div>')
    raise nodes.SkipNode


def _mathml(formula, display):
    """The character ′ is raised already. As an exponent, many fonts make it too small to see."""
    latex = formula.astext().replace("'", "′").replace(r"\arg", r"\operatorname{arg}")
    if "\\" in (mathml := convert(latex, display=display)):
        logging.getLogger(__name__).warning("Unknown command in %s", latex, location=formula)
    return mathml

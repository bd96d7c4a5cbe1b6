"""Turn formulas into MathML at build time, so that the site needs no script from another host."""

from docutils import nodes
from latex2mathml.converter import convert


def setup(app):
    app.add_html_math_renderer("mathml", (_in_line, None), (_on_its_own, None))
    return {"parallel_read_safe": True}


def _in_line(page, formula):
    page.body.append(f'<span class="math">{convert(formula.astext())}</span>')
    raise nodes.SkipNode


def _on_its_own(page, formula):
    page.body.append(f'<div class="math">{convert(formula.astext(), display="block")}</div>')
    raise nodes.SkipNode

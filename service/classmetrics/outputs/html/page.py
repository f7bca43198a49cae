"""Fills the templates. A page's one style and one script are constants, so its policy can name them by hash."""

import base64
import hashlib
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from classmetrics.outputs.figures import count_text
from classmetrics.outputs.gaps import about_gaps
from classmetrics.outputs.html import (
    curves,
    estimates,
    groups,
    headline,
    heatmap,
    inspection,
    sections,
    timeline,
    verdict,
    words,
)
from classmetrics.outputs.tables import columns_used, estimate_of, parts_read, positive_class
from classmetrics.schemas.formats import Document


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text("utf-8")


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


THEME = _asset("theme.css")
_STYLE, _SCRIPT = THEME + _asset("report.css"), _asset("report.js")
STYLE_HASH, SCRIPT_HASH = _hash(_STYLE), _hash(_SCRIPT)


def policy(scripts: str = SCRIPT_HASH, styles: str = STYLE_HASH) -> str:
    """A Content-Security-Policy that allows these scripts and styles, and no request at all."""
    return (
        f"default-src 'none'; script-src {scripts}; style-src {styles}; img-src data:; "
        "base-uri 'none'; form-action 'none'"
    )


_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {"label": words.label, "count": count_text, "heading": words.title}
_TEMPLATES.globals["sources_of"] = lambda report: parts_read(report) | columns_used(report)


def template(name: str) -> Template:
    """Of a page, which extends `layout.html`."""
    return _TEMPLATES.get_template(
        name, globals={"policy": policy(), "style": Markup(_STYLE), "script": Markup(_SCRIPT)}
    )


_TEMPLATES.get_template("parts.html")  # compiled now, and not on the event loop during the first request
_TEMPLATES.get_template("layout.html")
_PAGE = template("report.html")
_FRAME = Markup(
    '<iframe title="Classification report" sandbox="allow-scripts" srcdoc="{}" '
    'style="width: 100%; height: 44rem; border: 0; resize: vertical"></iframe>'
)


def render(report: Document) -> bytes:
    return _PAGE.render(
        report=report,
        positive=positive_class(report),
        gates=verdict.gates(report),
        headline=headline.tiles(report),
        classes=sections.classes(report),
        averages=sections.averages(report),
        overall=sections.overall(report),
        changes=sections.changes(report),
        thresholds=sections.thresholds(report),
        auto_accept=sections.auto_accept(report),
        slices=inspection.slices(report),
        mistakes=inspection.mistakes(report),
        confusions=sections.confusions(report),
        span_errors=sections.span_errors(report),
        heatmap=heatmap.heatmap(report),
        curves=list(curves.charts(report)),
        estimate=estimate_of(report),
        estimated_headline=headline.estimated_tiles(report),
        estimates=list(estimates.grids(report)),
        timeline=list(timeline.charts(report)),
        groups=groups.side_by_side(report),
        gaps=groups.gaps(report),
        about_gaps=about_gaps(report),
        drift=groups.drift(report),
    ).encode()


def embed_html(page: str) -> str:
    """The page in a frame, so that neither it nor the notebook around it can restyle the other."""
    return str(_FRAME.format(page))

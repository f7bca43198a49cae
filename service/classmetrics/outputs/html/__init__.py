"""The report as one self-contained page."""

from classmetrics.outputs.html.page import SCRIPT_HASH, STYLE_HASH, THEME, embed_html, policy, render, template

__all__ = ["SCRIPT_HASH", "STYLE_HASH", "THEME", "embed_html", "policy", "render", "template"]

"""Figures of the joint model."""

from collections.abc import Iterator

import numpy as np

from genesieve.report.figures.chart import BLUE, GREY, RED, Chart, Plot, ranking, span
from genesieve.report.findings import Findings
from genesieve.tables import MODEL

MOST_BARS = 16
CRITERIA = {"mbic": "mBIC", "mbic1": "mBIC1", "mbic2": "mBIC2", "maic": "mAIC", "maic2": "mAIC2"}


def path(findings: Findings) -> Iterator[Plot]:
    facts = findings.summary["steps"].get("select", {})
    if len((facts.get("path") or {}).get("size", [])) < 2:
        return
    size, value = (np.array(facts["path"][key], dtype=float) for key in ("size", "value"))
    chart = Chart(span(size), span(value), "Features in the model", criterion_label(facts["criterion"]))
    chart.axes.locator_params("x", integer=True)
    chart.axes.plot(size, value, color=GREY, linewidth=1)
    chart.dots(size, value, BLUE, size=4.5)
    if facts.get("value") is not None:
        chart.dots(np.array([float(facts["size"])]), np.array([facts["value"]]), RED, size=7)
        chart.key({"chosen": RED})
    yield chart.finish("selection-path", "Selection path", "The criterion along the search. Lower is better.")


def criterion_label(criterion: str) -> str:
    return CRITERIA.get(criterion, criterion.upper() if len(criterion) <= 4 else criterion)


def inclusion(findings: Findings) -> Iterator[Plot]:
    if not findings.summary["n_selected"] or (model := findings.read(MODEL).dropna(subset="pip")).empty:
        return
    shown = model.sort_values(["locus_pip", "pip"], ascending=False, kind="stable").head(MOST_BARS)
    chart = ranking(shown["feature"].tolist(), (0, 1), "Posterior inclusion probability")
    chart.axes.barh(range(len(shown)), shown["locus_pip"].fillna(0), 0.62, color=GREY)
    chart.axes.barh(range(len(shown)), shown["pip"], 0.62, color=BLUE)
    chart.key({"itself": BLUE, "or a stand-in": GREY})
    caption = "Correlated features can stand in for one another, and then share the probability."
    if len(shown) < len(model):
        caption += f" The likeliest {len(shown)} of {len(model):,} are drawn."
    yield chart.finish("inclusion", "Inclusion probabilities", caption)

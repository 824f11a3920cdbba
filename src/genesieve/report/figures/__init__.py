"""The figures of one analysis. Each function yields the plots that its data allow: none, one or several."""

import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import matplotlib as mpl

from genesieve.report.figures import evidence, expression, genome, model, samples
from genesieve.report.figures.chart import Plot
from genesieve.report.findings import Findings

# By the part of the page that shows them.
FIGURES: dict[str, tuple[Callable[[Findings], Iterator[Plot]], ...]] = {
    "overview": (genome.manhattan, expression.volcano, expression.mean_difference),
    "discoveries": (genome.regions, expression.profiles, expression.heat_map),
    "evidence": (evidence.p_histogram, evidence.qq, evidence.mixture, evidence.rules),
    "model": (model.path, model.inclusion),
    "quality": (
        samples.components,
        samples.distributions,
        expression.mean_variance,
        samples.trait,
        genome.frequencies,
        samples.relatedness,
    ),
    "calibration": (evidence.calibration,),
}


def draw(findings: Findings) -> dict[str, list[Plot]]:
    """All the figures that apply, in our own style whatever the user's matplotlibrc says."""
    defaults: Any = {key: mpl.rcParamsDefault[key] for key in mpl.rcParamsDefault if key != "backend"}
    with mpl.rc_context(defaults), warnings.catch_warnings():
        mpl.rc_file(Path(__file__).with_name("style.mplstyle"), use_default_template=False)
        # The viewer draws the text with its own fonts, so a letter that ours lack does no harm.
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        return {part: [plot for figure in FIGURES[part] for plot in figure(findings)] for part in FIGURES}

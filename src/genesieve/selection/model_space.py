"""The posterior over models: by enumeration, or by Gibbs sampling."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from genesieve.arrays import Bools, Floats, Ints
from genesieve.mixtures.chains import CHAINS, burn_in, convergence
from genesieve.selection.bayes_factors import Evidence, multiplicity_log_prior
from genesieve.selection.least_squares import Gram
from genesieve.selection.problem import Model, Problem
from genesieve.selection.tableau import Tableau


@dataclass(frozen=True)
class Posterior:
    """Models as rows of ``members``, over the features of ``gram``, with deviances and probabilities."""

    gram: Gram
    members: Bools
    deviances: Floats
    weights: Floats
    facts: dict[str, Any]

    def model(self, row: int) -> Model:
        return tuple(self.gram.index[self.members[row]].tolist())


def enumerate_models(problem: Problem, evidence: Evidence, max_size: int) -> Posterior:
    """Every model of full rank. The 2^p sums of squares come from p vectorised eliminations."""
    gram = problem.system.gram(problem.predictors, np.arange(problem.n_columns))
    inner = gram.rows(range(problem.n_columns))
    left = np.block([[inner, gram.score[:, None]], [gram.score, problem.system.total]])[None]
    members = np.empty((1, 0), dtype=bool)
    for floor in gram.floor:
        can_grow = (left[:, 0, 0] > floor) & (members.sum(axis=1) < max_size)
        parent = left[can_grow]
        grown = parent[:, 1:, 1:] - parent[:, 1:, :1] * (parent[:, :1, 1:] / parent[:, :1, :1])
        holds = np.arange(len(left) + len(grown)) >= len(left)
        left = np.concatenate([left[:, 1:, 1:], grown])
        members = np.column_stack([np.concatenate([members, members[can_grow]]), holds])
    deviances, sizes = problem.rss_deviance(left[:, 0, 0]), members.sum(axis=1)
    if problem.binary:
        deviances = problem.deviances([tuple(np.flatnonzero(row).tolist()) for row in members])
    weights = softmax(
        evidence.averaged(deviances, sizes)[0] + multiplicity_log_prior(sizes, problem.n_features)
    )
    kept = weights > 1e-18
    return Posterior(gram, members[kept], deviances[kept], weights[kept], {"enumerated": len(weights)})


def sample_models(
    problem: Problem,
    evidence: Evidence,
    candidates: Ints,
    start: Model,
    *,
    slots: int,
    sweeps: int,
    seed: int,
) -> Posterior:
    """Chains that start from ``start`` and from ever smaller random parts of it."""
    gram = problem.system.gram(problem.predictors, candidates)
    gram.rows(range(len(candidates)))
    draws = []
    for number in range(CHAINS):
        rng = np.random.default_rng([seed, number])
        part = rng.permutation(gram.positions(start))[: len(start) * (CHAINS - number) // CHAINS]
        chain = _Chain(problem, evidence, Tableau(gram, part.tolist()), slots, rng)
        draws += [chain.sweep() for _ in range(sweeps)][burn_in(sweeps) :]
    counts, deviances = Counter(model for model, _ in draws), dict(draws)
    members = np.zeros((len(counts), len(candidates)), dtype=bool)
    for row, model in zip(members, counts, strict=True):
        row[gram.positions(model)] = True
    sizes, misfit = np.array([(len(model), deviance) for model, deviance in draws]).T.reshape(2, CHAINS, -1)
    facts = {"chains": CHAINS, "sweeps": sweeps, "share_at_cap": float(np.mean(sizes == slots))}
    facts |= convergence({"size": sizes, "deviance": misfit})
    weights = np.array(list(counts.values())) / len(draws)
    return Posterior(gram, members, np.array([deviances[model] for model in counts]), weights, facts)


class _Chain:
    """A model as a row of slots, each empty or holding a feature.

    One Gibbs update draws a slot's content from all candidates at once, so it is an add, a drop or a swap,
    and it crosses a block of LD in one step. A model of k features fills K slots in K! / (K - k)! ways, hence
    the weight K - k of an empty slot. A logistic model takes the draw as a Metropolis-Hastings proposal.
    """

    def __init__(
        self, problem: Problem, evidence: Evidence, tableau: Tableau, slots: int, rng: np.random.Generator
    ) -> None:
        self._problem, self._evidence, self._tableau, self._rng = problem, evidence, tableau, rng
        self._slots: list[int | None] = [*tableau.model, *[None] * (slots - len(tableau.model))]
        self._log_prior = multiplicity_log_prior(np.arange(slots + 1), problem.n_features)
        self._g = float(problem.n_samples)

    def sweep(self) -> tuple[Model, float]:
        """Update every slot, then g. Returns the model and its deviance."""
        vacant = None  # every empty slot has the same odds until the model changes
        for slot, held in enumerate(self._slots):
            if held is None and vacant is None:
                vacant = self._odds(None)
            rss, cumulative = vacant if held is None and vacant is not None else self._odds(held)
            drawn = self._draw(cumulative)
            entrant = None if drawn == len(rss) - 1 else drawn
            if entrant != held and self._accepts(held, entrant, float(rss[drawn])):
                self._replace(held, entrant)
                self._slots[slot], vacant = entrant, None
        self._tableau = tableau = Tableau(self._tableau.gram, self._tableau.model)  # sheds rounding error
        model = tableau.gram.features(tableau.model)
        deviance = (
            self._problem.deviance(model) if self._problem.binary else self._problem.rss_deviance(tableau.rss)
        )
        log_mass = self._evidence.given(self._evidence.g, deviance, len(model)) + self._evidence.log_mass
        self._g = float(self._evidence.g[self._draw(np.cumsum(np.exp(log_mass - log_mass.max())))])
        return model, deviance

    def _draw(self, cumulative: Floats) -> int:
        return int(cumulative.searchsorted(self._rng.random() * cumulative[-1], side="right"))

    def _odds(self, held: int | None) -> tuple[Floats, Floats]:
        """RSS and cumulative weight for each candidate in a slot that has ``held``, then for none."""
        tableau, size, without = self._tableau, len(self._tableau.model), self._tableau.rss
        if held is None:
            gains = tableau.gains()
        else:
            place = tableau.model.index(held)
            gains = tableau.gains_without(slice(place, place + 1))[0]
            gains[held] = tableau.losses()[place]
            size, without = size - 1, without + gains[held]
        rss = np.append(without - gains, without)
        deviances = self._problem.rss_deviance(rss)
        log_weights = self._evidence.given(self._g, deviances, size + 1) + self._log_prior[size + 1]
        log_weights[-1] = self._evidence.given(self._g, deviances[-1], size) + self._log_prior[size]
        log_weights[-1] += np.log(len(self._slots) - size)
        return rss, np.cumsum(np.exp(log_weights - log_weights.max()))

    def _accepts(self, held: int | None, entrant: int | None, rss: float) -> bool:
        if not self._problem.binary:
            return True
        model = self._tableau.model
        proposed = [position for position in (*model, entrant) if position not in (held, None)]
        return bool(
            np.log(self._rng.random()) < self._excess(proposed, rss) - self._excess(model, self._tableau.rss)
        )

    def _excess(self, positions: list[Any], rss: float) -> float:
        """How far the log Bayes factor of a logistic model exceeds that of its linear guide."""
        exact = self._problem.deviance(self._tableau.gram.features(positions))
        both = self._evidence.given(self._g, [exact, self._problem.rss_deviance(rss)], len(positions))
        return float(both[0] - both[1])

    def _replace(self, held: int | None, entrant: int | None) -> None:
        if held is not None:
            self._tableau.drop(self._tableau.model.index(held))
        if entrant is not None:
            self._tableau.add(entrant)

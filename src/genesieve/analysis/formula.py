"""Designs written as a formula, and contrasts written in their levels or coefficients.

The user's text never reaches formulaic, which would evaluate it as Python. It is cut into known names and
a few operators, and written anew with names of our own; anything else is an error.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from genesieve.analysis.sheet import Sheet, Variable
from genesieve.arrays import Floats
from genesieve.errors import InputError, examples, suggest

_OPERATOR = r"[-+*/:^()]"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?![\w.])"


@dataclass(frozen=True)
class Model:
    """A design (n x k), the term behind each of its columns, and contrasts (k x r) to test together."""

    matrix: Floats
    columns: tuple[str, ...]
    terms: tuple[str, ...]
    contrasts: Floats


@dataclass(frozen=True)
class Formula:
    """A checked formula: `text` calls the sheet's column `names[i]` vi."""

    text: str
    names: tuple[str, ...]

    def plus(self, name: str) -> "Formula":
        return Formula(f"{self.text} + v{len(self.names)}", (*self.names, name))

    def __str__(self) -> str:
        return "~ " + re.sub(r"v(\d+)", lambda match: self.names[int(match[1])], self.text)


@dataclass(frozen=True)
class _Part:
    """A name in a contrast: a variable, perhaps at a level, which means a coefficient or a group's mean."""

    variable: int
    level: str | None = None
    coefficient: bool = True


def parse_formula(text: str, sheet: Sheet) -> Formula:
    """Check a formula made of column names, 0, 1, brackets and + - * / : ^."""
    call = re.search(r"[\w.]+\s*\(", re.sub(_any_of(sheet.names), "", text))
    if call:
        raise InputError(
            f"The formula '{text}' calls '{call[0]})', but a formula cannot call functions. Put the "
            "transformed values in a column of the sample sheet, and declare factors under `types`."
        )
    names: list[str] = []
    pieces = []
    for token, is_name in _tokens(text.strip().removeprefix("~"), sheet.names, "formula"):
        if is_name:
            name = sheet.find(token, "formula")
            names += [name] * (name not in names)
            token = f"v{names.index(name)}"
        pieces.append(token)
    return Formula(" ".join(pieces), tuple(names))


def build_model(
    formula: Formula, variables: Sequence[Variable], contrasts: Sequence[str], declared: Sequence[str]
) -> tuple[Model, set[str]]:
    """The model for complete `variables`, one per name of the formula, and the variables that it tests.

    Only the factors in `declared` have a reference level. A contrast whose meaning changes with the
    reference of another factor is refused.
    """
    vocabulary = _vocabulary(variables)
    parsed = [_parse_contrast(text, vocabulary) for text in contrasts]
    parts = [part for contrast in parsed for atom in contrast.atoms for part in atom]

    def with_references(variable: Variable, position: int) -> list[Variable]:
        if variable.levels is None or variable.name in declared:
            return [variable]
        named = {part.level for part in parts if part.variable == position and part.coefficient}
        free = [level for level in variable.levels if level not in named] or list(variable.levels)
        return [_with_reference(variable, level) for level in dict.fromkeys([free[0], free[-1]])]

    choices = [with_references(variable, i) for i, variable in enumerate(variables)]
    chosen = [options[0] for options in choices]
    model = _Expansion(formula, chosen).model(parsed)
    for i, options in enumerate(choices):
        if len(options) > 1 and any(part.coefficient for part in parts):
            other = _Expansion(formula, [*chosen[:i], options[1], *chosen[i + 1 :]]).model(parsed)
            if not _same_question(model, other):
                name, levels = variables[i].name, ", ".join(options[0].levels or ())
                raise InputError(
                    f"The contrast {examples(contrasts)} depends on which level of '{name}' is the "
                    f"reference. Declare it first in `levels: {{{name}: [{levels}]}}`."
                )
    return model, {variables[part.variable].name for part in parts}


@dataclass(frozen=True)
class _Contrast:
    """A weighted sum of atoms; an atom is names joined by colons, and the empty atom is the intercept."""

    text: str
    atoms: list[tuple[_Part, ...]]
    weights: Floats


class _Expansion:
    """A formula applied to variables whose first level is the reference."""

    def __init__(self, formula: Formula, variables: Sequence[Variable]) -> None:
        from formulaic import model_matrix
        from formulaic.errors import FormulaicError

        self.formula, self.variables = formula, variables
        try:
            frame = self._frame([variable.values for variable in variables])
            expanded = model_matrix(f"~ {formula.text}", frame, context={})
        except (FormulaicError, ValueError) as error:
            raise InputError(
                f"Cannot read the formula '{formula}'. Write it like '~ genotype * treatment + sex'."
            ) from error
        self.spec: Any = expanded.model_spec
        self.matrix: Floats = expanded.to_numpy(dtype=float)
        self.parts = [self._column_parts(column) for column in expanded.columns]

    def model(self, contrasts: Sequence[_Contrast]) -> Model:
        return Model(
            self.matrix,
            tuple(self._spell(parts) for parts in self.parts),
            tuple(self._spell([_Part(part.variable) for part in parts]) for parts in self.parts),
            np.column_stack([self._contrast(contrast) for contrast in contrasts]),
        )

    def _frame(self, values: Sequence[Floats]) -> pd.DataFrame:
        columns = {
            f"v{i}": pd.Categorical(column.astype(int), range(len(variable.levels)))
            if variable.levels
            else column
            for i, (variable, column) in enumerate(zip(self.variables, values, strict=True))
        }
        return pd.DataFrame(columns)

    def _column_parts(self, column: str) -> tuple[_Part, ...]:
        found = re.findall(r"v(\d+)(?:\[(?:T\.)?(\d+)\])?", column)
        return tuple(
            _Part(int(i), (self.variables[int(i)].levels or ())[int(code)] if code else None)
            for i, code in found
        )

    def _spell(self, parts: Sequence[_Part]) -> str:
        return ":".join(self.variables[p.variable].name + (p.level or "") for p in parts) or "Intercept"

    def _contrast(self, contrast: _Contrast) -> Floats:
        """Weights on the design's columns (k x 1), or one column for each coefficient of a whole term."""
        vectors, total = [], 0.0
        for atom, weight in zip(contrast.atoms, contrast.weights, strict=True):
            if any(not part.coefficient for part in atom):
                vectors.append(self._cell(atom, contrast.text))
                total += weight * all(part.level is not None for part in atom)
            else:
                vectors.append(self._coefficients(atom, contrast.text))
        if abs(total) > 1e-9:
            raise InputError(
                f"The weights of the groups in the contrast '{contrast.text}' add up to {total:g}, not 0, "
                "so it is no comparison. Write a difference, such as 'B - A' or '(B + C)/2 - A'."
            )
        if len(vectors) > 1 and any(vector.shape[1] > 1 for vector in vectors):
            raise InputError(
                f"The contrast '{contrast.text}' does arithmetic on a term with several coefficients. "
                "Name the term alone for an F test, or compare its levels."
            )
        combined = np.sum([w * vector for w, vector in zip(contrast.weights, vectors, strict=True)], axis=0)
        if np.abs(combined).max() < 1e-12:
            raise InputError(
                f"The contrast '{contrast.text}' is always zero under '{self.formula}'. "
                "A difference of differences needs the interaction in the formula, as in '~ a * b'."
            )
        return np.asarray(combined)

    def _coefficients(self, atom: Sequence[_Part], text: str) -> Floats:
        wanted = {part.variable: part.level for part in atom}
        chosen = [
            {part.variable for part in parts} == set(wanted)
            and all(wanted[part.variable] in (None, part.level) for part in parts)
            for parts in self.parts
        ]
        if not any(chosen):
            raise InputError(
                f"The contrast '{text}' names '{self._spell(atom)}', which is no coefficient of "
                f"'{self.formula}'. These are {examples([self._spell(p) for p in self.parts], 20)}."
            )
        return np.eye(len(chosen))[:, chosen]

    def _cell(self, atom: Sequence[_Part], text: str) -> Floats:
        """A group's fitted mean, or a slope within it: other factors weigh equally, amounts are at their mean."""
        fixed = {part.variable: part.level for part in atom}
        slopes = [i for i, level in fixed.items() if level is None]
        if len(fixed) < len(atom) or len(slopes) > 1 or any(self.variables[i].levels for i in slopes):
            raise InputError(f"Cannot read the contrast '{text}': a group takes one level of each factor.")
        # A column is a product of one value from each of its variables, so its mean is that of their means.
        row = [
            np.prod([self._mean(part, fixed) for part in parts])
            * all(i in {part.variable for part in parts} for i in slopes)
            for parts in self.parts
        ]
        return np.array(row, dtype=float)[:, None]

    def _mean(self, part: _Part, fixed: Mapping[int, str | None]) -> float:
        variable = self.variables[part.variable]
        if part.variable in fixed:
            return float(fixed[part.variable] == part.level)
        return 1 / len(variable.levels) if variable.levels else float(variable.values.mean())


def _vocabulary(variables: Sequence[Variable]) -> dict[str, set[_Part]]:
    """Every name that a contrast may use, with what it could mean."""
    vocabulary: dict[str, set[_Part]] = {"Intercept": set(), "(Intercept)": set()}
    for i, variable in enumerate(variables):
        name = variable.name
        vocabulary.setdefault(name, set()).add(_Part(i))
        for level in variable.levels or ():
            spellings = {f"{name}[{level}]": False, f"{name}{level}": True, f"{name}[T.{level}]": True}
            if not re.fullmatch(_NUMBER, level):
                spellings[level] = False
            for spelling, coefficient in spellings.items():
                vocabulary.setdefault(spelling, set()).add(_Part(i, level, coefficient))
    return vocabulary


def _parse_contrast(text: str, vocabulary: Mapping[str, set[_Part]]) -> _Contrast:
    from formulaic.errors import FormulaicError
    from formulaic.utils.constraints import LinearConstraints

    atoms: list[tuple[_Part, ...]] = []
    pieces: list[str] = []
    for token, is_name in _tokens(text, list(vocabulary), "contrast"):
        if not is_name:
            pieces.append(token)
        elif pieces[-2:] == [f"a{len(atoms) - 1}", ":"]:
            pieces.pop()
            atoms[-1] += _meaning(token, vocabulary, text)
        else:
            pieces.append(f"a{len(atoms)}")
            atoms.append(_meaning(token, vocabulary, text))
    unreadable = InputError(
        f"Cannot read the contrast '{text}'. Write a weighted sum of groups, such as 'B - A' or "
        "'(B + C)/2 - A'. A level that is a number needs its column's name, as in 'dose[10] - dose[0]'."
    )
    try:
        names = [f"a{i}" for i in range(len(atoms))]
        linear = LinearConstraints.from_spec(" ".join(pieces), variable_names=names)
    except (FormulaicError, ArithmeticError, RuntimeError, ValueError) as error:
        raise unreadable from error
    if not atoms or np.any(linear.constraint_values):
        raise unreadable
    return _Contrast(text, atoms, np.asarray(linear.constraint_matrix[0], dtype=float))


def _meaning(token: str, vocabulary: Mapping[str, set[_Part]], text: str) -> tuple[_Part, ...]:
    names = [token] if token in vocabulary else [n for n in vocabulary if n.casefold() == token.casefold()]
    if not names:
        plain = [name for name in vocabulary if "[T." not in name and "Intercept" not in name]
        raise InputError(
            f"The contrast '{text}' names '{token}', which is no level, term or coefficient of the formula "
            f"among the analysed samples.{suggest(token, plain)} It may name {examples(plain, 20)}."
        )
    meanings = set().union(*(vocabulary[name] for name in names))
    if len(meanings) > 1:
        raise InputError(
            f"In the contrast '{text}', '{token}' could mean more than one thing. "
            f"Put its column's name before it, as in 'column[{token}]'."
        )
    return tuple(meanings)


def _any_of(names: Sequence[str]) -> str:
    """A pattern for a whole name, the longest first, so that BCR/ABL is not a division."""
    usable = sorted((name for name in names if name and not re.fullmatch(_NUMBER, name)), key=len)
    return rf"(?i:(?<![\w.])(?:{'|'.join(map(re.escape, reversed(usable)))})(?![\w.\[]))"


def _tokens(text: str, names: Sequence[str], setting: str) -> list[tuple[str, bool]]:
    """The pieces of `text`, each with whether it is a name."""
    pattern = rf"`([^`]+)`|({_any_of(names)})|({_NUMBER}|{_OPERATOR})|([\w.]+(?:\[[^\]]*\])?)|(\S)"
    tokens = []
    for quoted, known, symbol, word, stray in re.findall(pattern, text):
        if stray:
            raise InputError(
                f"The {setting} '{text}' holds '{stray}', but may hold only names, numbers, brackets and "
                "+ - * / : ^. A formula has nothing before its ~, and several contrasts go in a list."
            )
        tokens.append((quoted or known or symbol or word, not symbol))
    return tokens


def _with_reference(variable: Variable, reference: str) -> Variable:
    levels = variable.levels or ()
    order = sorted(range(len(levels)), key=lambda code: levels[code] != reference)
    codes = np.argsort(order)[variable.values.astype(int)]
    return replace(variable, values=codes.astype(float), levels=tuple(levels[code] for code in order))


def _same_question(first: Model, second: Model) -> bool:
    """Whether two parametrisations weigh the samples alike: equally for t, up to a change of basis for F."""
    one, other = (np.linalg.pinv(model.matrix).T @ model.contrasts for model in (first, second))
    if one.shape != other.shape:
        return False
    if one.shape[1] > 1:
        other = other @ np.linalg.lstsq(other, one)[0]
    return bool(np.allclose(one, other, atol=1e-7 * np.abs(one).max()))

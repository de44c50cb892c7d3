"""A sample made ready for inference: its gaps imputed and its censoring modelled."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.learner import Learner
from pdpe_r.data.limits import whole_number
from pdpe_r.data.sample import Sample
from pdpe_r.effects.estimands import Questions
from pdpe_r.errors import InputError
from pdpe_r.inference.censoring import check_follow_up, with_censoring_modelled
from pdpe_r.inference.correction import Corrected, corrected_means
from pdpe_r.inference.imputation import filled, impute, unobserved_reasons
from pdpe_r.inference.pooling import pooled
from pdpe_r.inference.subgroup_tests import tests_by_subgroup
from pdpe_r.runtime.dialect import option
from pdpe_r.runtime.progress import progress_bar
from pdpe_r.runtime.scheduling import Workers

# By default there is an imputation for each percent of rows that are incomplete, within these.
IMPUTATIONS, MAX_IMPUTATIONS = (5, 20), 1000
# Completed tables are kept up to this many cells in all. Larger ones are built at each use.
KEPT_CELLS = 5_000_000


@dataclass(frozen=True, eq=False)
class Cohort:
    # For each imputation, or else for the sample itself, what builds the table without gaps.
    builders: Sequence[Callable[[], Sample]]
    # By feature, the rows of `sample` whose value is imputed.
    imputed: dict[Hashable, np.ndarray]
    was_stacked: bool = False

    @cached_property
    def sample(self) -> Sample:
        """The first table. It serves for whatever needs the rows, but no interval."""
        return with_censoring_modelled(self.builders[0]())

    def completed(self) -> Iterator[Sample]:
        yield self.sample
        is_small = self.sample.frame.size * len(self.builders) <= KEPT_CELLS
        yield from self._kept if is_small else self._others()

    def _others(self) -> Iterator[Sample]:
        return (with_censoring_modelled(build()) for build in self.builders[1:])

    @cached_property
    def _kept(self) -> list[Sample]:
        return list(self._others())

    def tests(
        self, pairs: Sequence[tuple[int, ...]], adjust: str, progress: bool | None
    ) -> list[pd.DataFrame]:
        tests = tests_by_subgroup(self.sample, pairs, adjust, progress, self.completed)
        if self.imputed:
            reasons = unobserved_reasons(self.sample, self.imputed, pairs)
            for table, why in zip(tests, reasons, strict=True):
                table.loc[why != "", ["p_value", "p_adjusted"]] = np.nan
                table["note"] = np.where(why != "", why, table["note"])
        return tests

    def corrected_means(
        self, learner: Learner, questions: Questions, *, seed: int, workers: Workers, on_link: bool
    ) -> Corrected:
        """The means are pooled. What is given for each row is that of the first table."""
        correct = partial(corrected_means, seed=seed, on_link=on_link)
        if len(self.builders) == 1:
            return correct(self.sample, learner, questions, workers=workers)
        parts: list[Corrected] = []
        with progress_bar("Estimating", len(self.builders), workers.progress) as advance:
            for table in self.completed():
                quietly = replace(workers, progress=False)
                parts.append(correct(table, learner, questions, workers=quietly))
                advance()
        model_means = np.mean([part.model_means for part in parts], axis=0)
        sets = [estimand.members for estimand in questions.estimands]
        by_estimand = unobserved_reasons(self.sample, self.imputed, sets)
        why = by_estimand.repeat(np.diff(questions.starts), axis=1).ravel()
        means = [replace(p.means, reasons=np.where(why != "", why, p.means.notes)) for p in parts]
        return replace(parts[0], means=pooled(means), model_means=model_means)


def prepare_cohort(
    sample: Sample,
    *,
    imputations: Any = None,
    complete_rows: bool = False,
    seed: int = 0,
    progress: bool | None = None,
) -> Cohort:
    """Under `complete_rows` the others are gone already. It is here to be checked."""
    if imputations is not None:
        imputations = whole_number(imputations, option("imputations"), 2, MAX_IMPUTATIONS)
    if complete_rows and imputations:
        raise InputError(f"Pass {option('complete_rows')} or {option('imputations')}, not both.")
    if sample.copies is not None:
        if complete_rows or imputations:
            name = option("complete_rows" if complete_rows else "imputations")
            raise InputError(
                f"The table is a stack of imputations already, so {name} cannot apply."
            )
        return _from_stack(sample, seed, progress)
    check_follow_up(sample)
    if not (gaps := sample.gaps()):
        return Cohort([partial(replace, sample)], {})
    percent = 100 * np.logical_or.reduce(list(gaps.values())).mean()
    count = imputations or int(np.clip(np.ceil(percent), *IMPUTATIONS))
    with progress_bar("Imputing", count, progress) as advance:
        drawn = impute(sample, count, seed, advance)
    return Cohort([partial(filled, sample, donors) for donors in drawn], gaps)


def _from_stack(stack: Sample, seed: int, progress: bool | None) -> Cohort:
    tables = list(stack.unstacked())
    check_follow_up(tables[0])
    imputed = {}
    for feature in stack.features:
        values = np.array([feature.numbers(table.frame) for table in tables])
        apart = tables[0].set_apart.get(feature.name, np.False_)
        if (differs := (values != values[0]).any(axis=0) & ~apart).any():
            imputed[feature.name] = differs
    # Any gap that the stack still has is filled once in each table.
    with progress_bar("Imputing", len(tables), progress) as advance:
        donors = [
            impute(table, 1, seed + k, advance)[0] if table.gaps() else {}
            for k, table in enumerate(tables)
        ]
    builders = [partial(filled, *both) for both in zip(tables, donors, strict=True)]
    return Cohort(builders, imputed, was_stacked=True)

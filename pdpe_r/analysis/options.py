"""The options that the verbs share, checked once. The verbs document them."""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from pdpe_r.data.family import Family
from pdpe_r.data.features import FeatureSet, as_names, by_name, read_features
from pdpe_r.data.frames import as_column
from pdpe_r.data.limits import MAX_REFITS, check_limit, fewest_rows, whole_number
from pdpe_r.data.sample import Sample
from pdpe_r.effects.sums import LOG_ODDS, RESPONSE
from pdpe_r.errors import InputError
from pdpe_r.runtime.parallel import check_jobs
from pdpe_r.runtime.scheduling import Workers

SCALES = {"response": RESPONSE, "probability": RESPONSE, "log-odds": LOG_ODDS, "logit": LOG_ODDS}
Pairs = Sequence[Sequence[Hashable]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Options:
    positive: Any = None
    steps: Mapping[Hashable, float] | None = None
    kinds: Mapping[Hashable, str] | None = None
    reference: Mapping[Hashable, Hashable] | None = None
    groups: Mapping[Hashable, Sequence[Hashable]] | None = None
    exclude: Collection[Hashable] = ()
    features: Collection[Hashable] | None = None
    keep: Collection[Hashable] = ()
    missing: Any = None
    labels: Mapping[Hashable, str] | None = None
    declared: Any = None
    derived: Any = None
    train: tuple[Any, Any] | None = None
    time: Any = None
    horizon: float | None = None
    family: str | None = None
    complete_rows: bool = False
    imputations: int | None = None
    by: Any = None
    weights: Any = None
    cluster: Any = None
    pairs: str | Pairs | None = "all"
    joint: Pairs = ()
    focus: Any = None
    curves: Any = None
    scale: str = "response"
    output: str | None = None
    adjust: str = "holm"
    alpha: float = 0.05
    refits: int = 0
    seed: int = 0
    fit: Callable[[pd.DataFrame, pd.Series], Any] | None = None
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool | None = None
    engine: str = "auto"

    def __post_init__(self) -> None:
        if self.scale not in SCALES:
            raise InputError(f"scale must be 'response' or 'log-odds', not {self.scale!r}.")
        if self.adjust not in ("holm", "fdr"):
            raise InputError(f"adjust must be 'holm' or 'fdr', not {self.adjust!r}.")
        if not (isinstance(self.alpha, Real) and 0 < float(self.alpha) < 1):
            raise InputError(f"alpha must lie between 0 and 1, not {self.alpha!r}.")
        for name in ("refits", "seed"):
            object.__setattr__(self, name, whole_number(getattr(self, name), name, 0))
        if self.refits == 1:
            raise InputError("refits must be 0, or a whole number of 2 or more, not 1.")
        check_limit(self.refits, MAX_REFITS, "refits", "A few hundred are enough.")
        check_jobs(self.jobs)

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Self:
        return cls(**{f.name: arguments[f.name] for f in fields(cls) if f.name in arguments})

    @property
    def scale_axis(self) -> int:
        return SCALES[self.scale]

    @property
    def workers(self) -> Workers:
        return Workers(self.jobs, self.scheduler, self.progress)

    @property
    def roles(self) -> dict[Hashable, str]:
        """The columns that are named for a role, and so are no features."""
        named = {"the weights": self.weights, "the cluster": self.cluster, "the time": self.time}
        return {name: role for role, name in named.items() if isinstance(name, str | int)}

    @property
    def moved_as_stated(self) -> set[Hashable]:
        """The columns whose step or kind the user gave."""
        return {*by_name(self.steps, "steps"), *by_name(self.kinds, "kinds")}

    def for_rows(self, frame: pd.DataFrame, rows: np.ndarray, index: pd.Index) -> Self:
        """With each option that gives a value a row of `frame` taken at these positions or mask."""
        given = {name: getattr(self, name) for name in ("by", "weights", "cluster", "time")}
        taken: dict[str, Any] = {
            name: as_column(values, frame, name).iloc[rows].set_axis(index)
            for name, values in given.items()
            if np.ndim(values)
        }
        return replace(self, **taken)

    def sample(
        self, frame: pd.DataFrame, y: Any, family: Family | None, unused: Mapping[Hashable, str]
    ) -> Sample:
        """`unused` gives the reason for each column that is no feature, beyond `exclude`."""
        found = read_features(
            frame,
            steps=self.steps,
            kinds=self.kinds,
            reference=self.reference,
            groups=self.groups,
            exclude=[*as_names(self.exclude), *(name for name in unused if name in frame.columns)],
            # A report on a file is made to be shared.
            least=1 if self.declared is None else fewest_rows(len(frame)),
        )
        found = FeatureSet(found.features, {n: unused.get(n, r) for n, r in found.excluded.items()})
        roles = {"weights": self.weights, "cluster": self.cluster, "by": self.by}
        return Sample.read(frame, found, y, family, time=self.time, **roles)

    def settings(self, sample: Sample, model: str) -> dict[str, Any]:
        """What every result records."""
        return {
            "model": model,
            "rows": len(sample.frame),
            "outcome": sample.family.name if sample.has_outcome else None,
            "binary_outcome": sample.family.binary if sample.has_outcome else None,
            "scale": "log-odds" if self.scale_axis == LOG_ODDS else "response",
            "link_scale": sample.family.link_scale,
            "effect_scale": sample.family.effect_scale,
            "steps": by_name(self.steps, "steps"),
            "focus": as_names(self.focus),
            "labels": by_name(self.labels, "labels"),
            "by": sample.by and sample.by.name,
            "roles": self.roles,
            "weighted": sample.weighted,
            "clusters": sample.cluster_count,
            "horizon": self.horizon,
            "adjust": self.adjust,
            "alpha": self.alpha,
            "refits": self.refits,
            "failed_refits": 0,
            "seed": self.seed,
        }

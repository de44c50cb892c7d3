"""scikit-learn's conventions for the package's own models."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Hashable
from dataclasses import Field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn import utils
from sklearn.base import BaseEstimator

from pdpe_r.arrays import Floats
from pdpe_r.data.family import Family
from pdpe_r.data.frames import as_frame
from pdpe_r.data.labels import choose_positive
from pdpe_r.data.screening import Reason
from pdpe_r.errors import InputError
from pdpe_r.networks.encoding import Encoding


class NotFittedError(InputError, AttributeError):
    """Also an AttributeError, so that `hasattr` is False for what only a fit provides."""


class TableEstimator(BaseEstimator, ABC):
    """A subclass is a dataclass whose fields are its options."""

    __dataclass_fields__: ClassVar[dict[str, Field[Any]]]
    positive: Hashable | None
    encoding_: Encoding
    target_: Family

    @abstractmethod
    def _fit(self, frame: pd.DataFrame, y: Any, like: Encoding | None) -> None:
        """Set `encoding_` (passing `like` to `Encoding.fit`), `target_` and the fit itself."""

    @abstractmethod
    def _output(self, X: Any) -> Floats:
        """The probability of the modelled class, or the outcome's mean."""

    @property
    @abstractmethod
    def description(self) -> str: ...

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a table and its outcome. A fit that fails leaves the model as it was."""
        self._fit(as_frame(X), y, like=None)
        return self._warn_of_excluded()

    def _warn_of_excluded(self) -> Self:
        for name, reason in self.excluded_.items():
            advice = " To use it, name it in `keep`." * (reason is Reason.IDENTIFIER)
            warnings.warn(f"The model leaves out column {name!r}: {reason}.{advice}", stacklevel=3)
        return self

    def refit(self, X: Any, y: Any, seed: int) -> Self:
        """A new model with the same options, fitted to other rows or columns from `seed`."""
        model = replace(self, **{"seed": seed} if hasattr(self, "seed") else {})
        model._fit(as_frame(X), y, like=getattr(self, "encoding_", None))
        return model

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of `classes_`, n x 2."""
        modelled = self.classes_.tolist().index(self.target_.positive)
        output = self._output(X)
        return np.array([1 - output, output] if modelled else [output, 1 - output]).T

    def predict(self, X: Any) -> np.ndarray:
        """The likelier class, or the value of a continuous outcome."""
        self._require_fit()
        if not self.target_.classes:
            return self._output(X)
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy, or R² for a continuous outcome."""
        from sklearn.metrics import r2_score

        predicted = self.predict(X)
        if not self.target_.classes:
            return float(r2_score(y, predicted, sample_weight=sample_weight))
        modelled = self.target_.positive
        right = (predicted == modelled) == (np.ravel(y) == modelled)
        return float(np.average(right, weights=sample_weight))

    @property
    def classes_(self) -> np.ndarray:
        self._require_fit()
        if not (classes := self.target_.classes):
            raise NotFittedError(
                f"The outcome {self.target_.name!r} is continuous, so it has no classes or "
                "probabilities. Use `predict`."
            )
        return np.array(classes, dtype=None if len(set(map(type, classes))) == 1 else object)

    @property
    def excluded_(self) -> dict[Hashable, str]:
        """The columns that the model does not use, each with the reason."""
        return dict(self.encoding_.excluded)

    @property
    def feature_names_in_(self) -> np.ndarray:
        return np.fromiter(self.encoding_.table_columns, dtype=object)

    @property
    def n_features_in_(self) -> int:
        return len(self.encoding_.table_columns)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "target_")

    def __sklearn_tags__(self) -> Any:
        if self.__sklearn_is_fitted__():
            continuous = not self.target_.classes
        else:
            continuous = bool(getattr(self, "linear_output", False))
        return utils.Tags(
            estimator_type="regressor" if continuous else "classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=None if continuous else utils.ClassifierTags(multi_class=False),
            regressor_tags=utils.RegressorTags() if continuous else None,
            input_tags=utils.InputTags(categorical=True, string=True),
        )

    def _require_fit(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call `fit` first.")

    def _explained_class(self, positive: Hashable | None) -> Hashable | None:
        self._require_fit()
        if classes := self.target_.classes:
            return choose_positive(classes, self.positive if positive is None else positive)
        if positive is not None:
            raise InputError(f"`positive` names a class, but {self.target_.name!r} is continuous.")
        return None

    def _named(self, X: Any) -> pd.DataFrame:
        frame = as_frame(X)
        if isinstance(X, np.ndarray | list | tuple):
            # An array has no names, so its columns are taken in the training table's order.
            if frame.shape[1] != self.n_features_in_:
                raise InputError(
                    f"X has {frame.shape[1]} columns, but the model was trained on "
                    f"{self.n_features_in_}."
                )
            frame = frame.set_axis(list(self.encoding_.table_columns), axis=1)
        return frame

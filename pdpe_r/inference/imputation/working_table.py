"""The columns that the imputation's regressions share, kept current as the gaps are refilled."""

from collections.abc import Sequence

import numpy as np

from pdpe_r.arrays import Floats, Integers
from pdpe_r.inference.plain_terms import PlainTerms

# Prior SDs, for columns and indices whose own SDs are near 1.
INTERCEPT_SD, STRAIGHT_SD, BEND_SD, PRODUCT_SD = 10.0, 1.0, 0.3, 0.5
# A product joins at this z, or a product with a bend at that. One that is there by chance only
# adds noise, while a true one that is left out is flattened.
PRODUCT_Z, BEND_Z = 1.5, 3.0
# More predictors of a feature than these cost time and add noise.
MAX_PREDICTORS, ROWS_PER_PREDICTOR = 60, 5
TINY = 1e-12  # Keeps divisors above 0.


class WorkingTable:
    def __init__(self, terms: Sequence[PlainTerms]) -> None:
        self.terms = terms
        # Columns x rows: an intercept, each feature's terms, and later products of two of those.
        self.x = np.vstack([np.ones(len(terms[0].bins)), *(t.table[:, t.bins] for t in terms)])
        self.factors = np.empty((0, 2), dtype=np.intp)
        # For each column but the products: its feature, and its kind.
        self.owners = np.concatenate([[-1], *([j] * len(t.table) for j, t in enumerate(terms))])
        self.bends = np.concatenate([[False], *(t.bends for t in terms)])
        straight = (np.arange(len(t.table)) < t.straight for t in terms)
        self.straight = np.concatenate([[False], *straight])

    def prior_sd(self, scale: float = 1) -> Floats:
        return np.append(INTERCEPT_SD, scale * np.where(self.bends, BEND_SD, STRAIGHT_SD)[1:])

    def closest_columns(self, j: int) -> Integers:
        """The intercept, and the other features' columns that go most with this feature."""
        own = self.x[(self.owners == j) & self.straight]
        sizes = np.sqrt(np.vecdot(self.x, self.x) + TINY)
        closeness = np.abs(own @ self.x.T / sizes).max(axis=0, initial=0)
        closeness[0] = np.inf
        ranked = np.argsort(-closeness, kind="stable")
        most = min(MAX_PREDICTORS, int((~self.terms[j].gaps).sum()) // ROWS_PER_PREDICTOR)
        return ranked[self.owners[ranked] != j][: 1 + most]

    def add_products(self, residuals: Floats, most: int) -> Floats:
        """Add those that go most with the residuals, and return their prior SDs."""
        x = self.x[: len(self.owners)]
        z = np.abs((x * residuals) @ x.T) / np.sqrt((x * residuals) ** 2 @ (x**2).T + TINY)
        margins = z - np.where(np.outer(self.straight, self.straight), PRODUCT_Z, BEND_Z)
        # Each pair of features counts once, and so does each product.
        margins[0] = margins[self.owners[:, None] >= self.owners] = margins[*self.factors.T] = 0
        best = np.argsort(-margins, axis=None, kind="stable")[:most]
        left, right = np.unravel_index(best[margins.flat[best] > 0], margins.shape)
        self.factors = np.vstack([self.factors, np.column_stack([left, right])])
        self.x = np.vstack([self.x, x[left] * x[right]])
        return np.full(len(left), PRODUCT_SD)

    def changes(self, j: int, rows: Integers, donors: Integers, coefficients: Floats) -> Floats:
        """Indices x candidates x rows: how each index would move if the feature took that value."""
        x, own = self.x[: len(self.owners), rows], np.flatnonzero(self.owners == j)
        # Given the other features, each index is linear in this one's columns.
        forms = np.zeros((len(coefficients), len(x), len(x)))
        forms[:, *self.factors.T] = coefficients[:, len(x) :]
        slopes = coefficients[:, own, None] + (forms[:, own] + forms[:, :, own].mT) @ x
        bins, changes = self.terms[j].bins[donors], np.zeros((len(coefficients), *donors.shape))
        for k, column in enumerate(self.terms[j].table):
            changes += slopes[:, k, None] * (column[bins] - x[own[k]])
        return changes

    def fill(self, j: int, rows: Integers, donors: Integers) -> None:
        terms = self.terms[j]
        self.x[np.ix_(self.owners == j, rows)] = terms.table[:, terms.bins[donors]]
        for product in np.flatnonzero((self.owners[self.factors] == j).any(axis=1)):
            left, right = self.factors[product]
            np.multiply(self.x[left], self.x[right], out=self.x[len(self.owners) + product])

"""The design matrix of a patsy or formulaic formula, for any rows.

A statistic of the training data, such as the mean in `I(age - age.mean())`, is frozen as a number.
"""

import ast
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdpe_r.adapters.categories import with_categories
from pdpe_r.adapters.columns import Feed
from pdpe_r.data.frames import select_columns

Matrix = Callable[[pd.DataFrame], Any]


def columns_in(code: str, known: Collection[Hashable]) -> list[Hashable]:
    """The columns that a factor's Python code reads, bare or as `Q("a name")`."""
    if code in known:
        return [code]
    nodes = set(ast.walk(ast.parse(code)))
    calls = [node for node in nodes if isinstance(node, ast.Call)]
    names = {node.id for node in nodes - {c.func for c in calls} if isinstance(node, ast.Name)}
    names |= {ast.literal_eval(c.args[0]) for c in calls if ast.unparse(c.func) == "Q"}
    return [column for column in known if column in names]


def column_itself(code: str, known: Collection[Hashable]) -> Hashable | None:
    """The column that `code` only names or marks as categories. `C(age > 60)` has none."""
    if code in known:
        return code
    node = ast.parse(code, mode="eval").body
    if isinstance(node, ast.Call) and ast.unparse(node.func) in ("C", "Q"):
        inner = node.args[0]
        return column_itself(str(getattr(inner, "value", ast.unparse(inner))), known)
    return None


def evaluate(code: str, rows: pd.DataFrame) -> Any:
    """Code from the user's own formula, where its library kept no environment for it."""
    names = {"np": np, "numpy": np, "pd": pd, "I": np.asarray, "Q": rows.get, "log": np.log}
    return eval(code, names, {str(label): values for label, values in rows.items()})


def frozen(code: str, value_of: Callable[[str], Any], data: pd.DataFrame) -> str:
    """`code` with each call that sums up the data's rows replaced by its value."""

    class Freezer(ast.NodeTransformer):
        def visit_Call(self, node: ast.Call) -> ast.AST:
            if node is not tree.body and columns_in(text := ast.unparse(node), data.columns):
                with suppress(Exception):
                    value = np.asarray(value_of(text))
                    if value.dtype.kind in "fiub" and value.shape[:1] != (len(data),):
                        return ast.parse(f"({value.tolist()!r})", mode="eval").body
            return self.generic_visit(node)

    if code in data.columns:
        return code
    tree = ast.parse(code, mode="eval")
    before = ast.unparse(tree)
    after = ast.unparse(Freezer().visit(tree))
    return code if after == before else after


def factors_of(spec: Any) -> dict[str, Any]:
    """Each factor's code, with its levels if it has any."""
    if hasattr(spec, "factor_infos"):
        return {factor.code: info.categories for factor, info in spec.factor_infos.items()}
    return {code: state.get("categories") for code, (_, state) in spec.encoder_state.items()}


def formula_feed(factors: Mapping[str, Any], data: pd.DataFrame, matrix: Matrix) -> Feed:
    """`data` has the columns, and the dtypes, that the model was trained on."""
    levels: dict[Hashable, Any] = {}
    terms: dict[Hashable, list[str]] = {}
    read = set()
    for code, categories in factors.items():
        read.update(used := columns_in(code, data.columns))
        if (column := column_itself(code, data.columns)) is None:
            for each in used:
                terms.setdefault(each, []).append(code)
        elif categories is not None:
            levels[column] = list(categories)
    columns = tuple(column for column in data.columns if column in read)
    # Categories are quicker to code than text, and must come in the order of training.
    dtypes = {c: pd.CategoricalDtype(levels[c]) for c in levels if c not in terms}
    dtypes |= {c: data[c].dtype for c in columns if isinstance(data[c].dtype, pd.CategoricalDtype)}

    def select(rows: pd.DataFrame) -> Any:
        return matrix(with_categories(select_columns(rows, columns), dtypes, strict=True))

    return Feed(columns, select, tuple(c for c in columns if c in levels), levels, terms)


def frozen_matrix(spec: Any, data: pd.DataFrame) -> Matrix:
    build = _by_patsy if hasattr(spec, "factor_infos") else _by_formulaic
    return build(spec, data)


def _by_patsy(spec: Any, data: pd.DataFrame) -> Matrix:
    import patsy

    def freeze(factor: Any, info: Any) -> Any:
        def value_of(code: str) -> Any:
            return factor.eval(info.state | {"eval_code": code}, data)

        state = info.state | {"eval_code": frozen(info.state["eval_code"], value_of, data)}
        return patsy.FactorInfo(factor, info.type, state, info.num_columns, info.categories)

    infos = {factor: freeze(factor, info) for factor, info in spec.factor_infos.items()}
    design = patsy.DesignInfo(spec.column_names, infos, spec.term_codings)
    keep_gaps = patsy.NAAction(NA_types=[])
    return lambda rows: np.asarray(patsy.build_design_matrices([design], rows, keep_gaps)[0])


def _by_formulaic(spec: Any, data: pd.DataFrame) -> Matrix:
    from formulaic import Formula
    from formulaic.parser.types import Factor, Term

    codes = {code: frozen(code, partial(evaluate, rows=data), data) for code in factors_of(spec)}
    context = {"np": np, "pd": pd}
    if any(code != new for code, new in codes.items()):
        terms = [
            Term(
                [Factor(codes.get(f.expr, f.expr), eval_method=f.eval_method) for f in term.factors]
            )
            for term in spec.formula
        ]
        spec = Formula(terms, _ordering="none").get_model_matrix(data, context).model_spec
    return lambda rows: np.asarray(spec.get_model_matrix(rows, context, na_action="ignore"), float)

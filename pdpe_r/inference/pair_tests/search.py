"""Testing pairs while allowing for the interactions that the data do hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdpe_r.arrays import Floats
from pdpe_r.inference.pair_tests import support
from pdpe_r.inference.pair_tests.design import Design, Pair, Term
from pdpe_r.inference.pair_tests.null_model import NullModel, fit_binary, fit_least_squares
from pdpe_r.inference.pair_tests.scores import retest_terms, rough_ranking, score_tests
from pdpe_r.runtime.progress import Advance

# A pair joins the null model when it passes this level, Bonferroni-adjusted over all pairs.
ENTRY_LEVEL = 0.05
# With more pairs than this, only the most promising are tested until the null model is settled.
SHORTLIST = 120
CROWDED = "the data hold more interactions than the test can allow for, so this may reflect another"


@dataclass(frozen=True)
class Findings:
    p_values: dict[Pair, float]
    # Why pairs are absent from `p_values` or NaN, and a caution about the others.
    obstacle: str = support.TIED
    caution: str = ""


def search(
    design: Design,
    y: Floats,
    binary: bool,
    terms: Sequence[Term],
    wanted: set[Pair],
    advance: Advance,
) -> Findings:
    """Test the `wanted` pairs, moving any of `terms` that clearly interacts into the null model.

    Left out of the model, a true interaction would make its neighbours look like interactions.
    """
    waiting = {term.pair: term for term in terms}
    if not wanted & waiting.keys():
        return Findings({})
    entered: dict[Pair, float] = {}
    threshold, null, caution = ENTRY_LEVEL / len(terms), None, ""
    while True:
        advance(0, f"allowing for {len(entered)} interaction(s)")
        null = fit_binary(design, y, null) if binary else fit_least_squares(design, y)
        if null is None:
            return Findings(entered if len(entered) == 1 else {}, "the null model did not converge")
        if obstacle := support.fit_obstacle(null):
            return Findings(_confirm(null, entered), obstacle)
        shortlist = list(waiting.values())
        if len(shortlist) > SHORTLIST:
            shortlist = [shortlist[k] for k in rough_ranking(null, shortlist)[:SHORTLIST]]
        p_values = dict(score_tests(null, shortlist))
        # Tripling the model each round keeps the total cost near that of the last round.
        count, room = max(1, 2 * len(entered)), support.most_columns(design) - design.width
        if not (joining := _strongest(p_values, waiting, threshold, count, room)):
            rest = [waiting[pair] for pair in sorted(wanted & waiting.keys() - p_values.keys())]
            for pair, p in score_tests(null, rest):
                p_values[pair] = p
                advance()
            joining = _strongest(p_values, waiting, threshold, count, room)
        if not joining:
            if entered and any(p < threshold for p in p_values.values()):
                caution = CROWDED
            return Findings(p_values | _confirm(null, entered), caution=caution)
        entered |= {pair: p_values[pair] for pair in joining}
        design = design.with_terms(waiting.pop(pair) for pair in joining)


def _strongest(
    p_values: dict[Pair, float], terms: dict[Pair, Term], threshold: float, count: int, room: float
) -> list[Pair]:
    chosen = []
    for _, pair in sorted((p, pair) for pair, p in p_values.items() if p < threshold)[:count]:
        if (room := room - len(terms[pair].factors)) >= 0:
            chosen.append(pair)
    return chosen


def _confirm(null: NullModel, entered: dict[Pair, float]) -> dict[Pair, float]:
    """A pair may have entered by standing in for one that came later, so it must hold given all."""
    if len(entered) < 2:
        return entered
    return {pair: float(np.maximum(entered[pair], p)) for pair, p in retest_terms(null)}

"""Testing pairs while allowing for the interactions that the data do hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pdpe_r.inference.pair_tests import support
from pdpe_r.inference.pair_tests.columns import NullColumns, Pair, Term
from pdpe_r.inference.pair_tests.evidence import Evidence, weaker
from pdpe_r.inference.pair_tests.null_model import NullModel, NullResponse
from pdpe_r.inference.pair_tests.scores import retest_terms, rough_ranking, score_tests
from pdpe_r.runtime.progress import Advance

ENTRY_LEVEL = 0.05  # A pair joins the null model at this level, Bonferroni-adjusted over all pairs.
# With more pairs than this, only the most promising are tested until the null model is settled.
SHORTLIST = 120
CROWDED = "the data hold more interactions than the test can allow for, so this may reflect another"


@dataclass(frozen=True)
class SearchResult:
    evidence: dict[Pair, Evidence]
    # Why pairs are absent from `evidence` or NaN, and a caution about the others.
    obstacle: str = support.TIED
    caution: str = ""


def search(
    design: NullColumns,
    response: NullResponse,
    model: type[NullModel],
    terms: Sequence[Term],
    wanted: set[Pair],
    advance: Advance,
) -> SearchResult:
    """Test the `wanted` pairs, moving any of `terms` that clearly interacts into the null model.

    Left out of the model, a true interaction would make its neighbours look like interactions.
    """
    waiting = {term.pair: term for term in terms}
    if not wanted & waiting.keys():
        return SearchResult({})
    entered: dict[Pair, Evidence] = {}
    threshold, null = ENTRY_LEVEL / len(terms), None
    while True:
        advance(0, f"allowing for {len(entered)} interaction(s)")
        null = model.fit(design, response, null)
        if null is None:
            return SearchResult(
                entered if len(entered) == 1 else {}, "the null model did not converge"
            )
        if obstacle := null.obstacle():
            return SearchResult(_confirm(null, entered), obstacle)
        shortlist = list(waiting.values())
        if len(shortlist) > SHORTLIST:
            shortlist = [shortlist[k] for k in rough_ranking(null, shortlist)[:SHORTLIST]]
        evidence = dict(score_tests(null, shortlist))
        # Tripling the model each round keeps the total cost near that of the last round.
        count, room = max(1, 2 * len(entered)), support.most_columns(design) - design.width
        if not (joining := _strongest(evidence, waiting, threshold, count, room)):
            rest = [waiting[pair] for pair in sorted(wanted & waiting.keys() - evidence.keys())]
            for pair, found in score_tests(null, rest):
                evidence[pair] = found
                advance()
            joining = _strongest(evidence, waiting, threshold, count, room)
        if not joining:
            left_out = any(found.p < threshold for found in evidence.values())
            caution = CROWDED if entered and left_out else ""
            return SearchResult(evidence | _confirm(null, entered), caution=caution)
        entered |= {pair: evidence[pair] for pair in joining}
        design = replace(design, terms=(*design.terms, *map(waiting.pop, joining)))


def _strongest(
    evidence: dict[Pair, Evidence],
    terms: dict[Pair, Term],
    threshold: float,
    count: int,
    room: float,
) -> list[Pair]:
    chosen = []
    for _, pair in sorted((e.p, pair) for pair, e in evidence.items() if e.p < threshold)[:count]:
        if (room := room - len(terms[pair].factors)) >= 0:
            chosen.append(pair)
    return chosen


def _confirm(null: NullModel, entered: dict[Pair, Evidence]) -> dict[Pair, Evidence]:
    """A pair may have entered by standing in for one that came later, so it must hold given all."""
    if len(entered) < 2:
        return entered
    return {pair: weaker(entered[pair], found) for pair, found in retest_terms(null)}

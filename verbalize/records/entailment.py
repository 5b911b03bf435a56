"""Labelled pairs of a premise and a hypothesis, as SNLI, MultiNLI and SICK have them."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.rows import Record, column_key, texts_in

log = logging.getLogger(__name__)

PREMISE, HYPOTHESIS = "premise", "hypothesis"
LABELS = ENTAILMENT, NEUTRAL, CONTRADICTION = "entailment", "neutral", "contradiction"
NOT_ENTAILED = "not entailment"

_ROLES = {
    PREMISE: (PREMISE, "sentence1", "sentencea"),
    HYPOTHESIS: (HYPOTHESIS, "sentence2", "sentenceb"),
    "label": ("goldlabel", "entailmentlabel", "entailmentjudgment", "label", "relation"),
}
_WORDS = {
    **dict.fromkeys((ENTAILMENT, "entailed", "entails", "e"), ENTAILMENT),
    **dict.fromkeys((NEUTRAL, "n"), NEUTRAL),
    **dict.fromkeys((CONTRADICTION, "contradicts", "contradictory", "c"), CONTRADICTION),
    **dict.fromkeys((NOT_ENTAILED, "non entailment", "not entailed"), NOT_ENTAILED),
    **dict.fromkeys(("", "-", "-1"), ""),
}
_NUMBERS = {str(number): label for number, label in enumerate(LABELS)}  # As in TFDS.
_POOLED_PAIRS = {"test": 20_000, "dev": 20_000, "train": 150_000}


class Labelled(NamedTuple):
    premise: str
    hypothesis: str
    label: str
    """Empty where the annotators had no majority."""
    record: Record

    @property
    def example(self) -> Example:
        return Example((Fact("", "", self.premise),), (self.hypothesis,), self.record.origin)


def role_of(column: str) -> str | None:
    key = column_key(column).replace(" ", "")
    return next((role for role, names in _ROLES.items() if key in names), None)


def labelled_in(items: Sequence[Record | Example]) -> list[Labelled]:
    """None if these are other records. Premises and hypotheses without labels are all entailed."""
    records = [item for item in items if isinstance(item, Record)]
    names = dict.fromkeys(name for record in records for name, _ in record.cells)
    keys = {name: column_key(name).replace(" ", "") for name in names}
    found = {
        role: next((key for key in known if key in keys.values()), None)
        for role, known in _ROLES.items()
    }
    is_named = (found[PREMISE], found[HYPOTHESIS]) == (PREMISE, HYPOTHESIS)
    if not (is_named or all(found.values())):
        return []
    rows = [
        [" ".join(texts_in(cells.get(key or ""), record.origin)) for key in found.values()]
        for record in records
        for cells in [{keys[name]: cell for name, cell in record.cells}]
    ]
    spelled = {label: _spelled(label) for *_, label in rows}
    known = _WORDS if found["label"] else {"": ENTAILMENT}
    if not is_named and not any(_WORDS.get(each) for each in spelled.values()):
        return []  # Such as pairs with a score of their similarity.
    if set(spelled.values()) & _NUMBERS.keys():
        known = known | _numbers(set(spelled.values()), records[0].origin)
    pairs = []
    for (premise, hypothesis, label), record in zip(rows, records, strict=True):
        if spelled[label] not in known:
            raise DataError(
                f"{record.origin}: '{label:.40}' is no label. Write {', '.join(LABELS)} or -."
            )
        pairs.append(Labelled(premise, hypothesis, known[spelled[label]], record))
    return pairs


def _spelled(label: str) -> str:
    label = label.lower().removesuffix(".0")
    return label if label.startswith("-") else label.replace("_", " ").replace("-", " ")


def _numbers(labels: set[str], origin: str) -> dict[str, str]:
    if "2" not in labels:
        raise DataError(
            f"{origin.rpartition(', ')[0] or 'The data'}: with only the labels 0 and 1, either "
            f"could mean entailed. Write {', '.join(LABELS)} in their place."
        )
    return _NUMBERS


def entailed_records(pairs: Sequence[Labelled], where: str) -> list[Record]:
    """Each pair once, with the same names for its two columns whatever the file calls them."""
    kept: dict[tuple[str, str], Record] = {}
    for premise, hypothesis, label, record in pairs:
        if label == ENTAILMENT and (premise, hypothesis) not in kept:
            others = [(name, cell) for name, cell in record.cells if not role_of(name)]
            cells = [(PREMISE, premise), (HYPOTHESIS, hypothesis), *others]
            kept[premise, hypothesis] = record._replace(cells=cells)
    if not kept:
        raise DataError(f"{where} holds no pair that is labelled {ENTAILMENT}.")
    if len(kept) < len(pairs):
        log.info("%s: %d of %d pairs are entailed and distinct.", where, len(kept), len(pairs))
    return list(kept.values())


def apart_from(pairs: Sequence[Labelled], others: Iterable[Labelled]) -> list[Labelled]:
    taken = {each.premise.casefold() for each in others}
    kept = [pair for pair in pairs if pair.premise.casefold() not in taken]
    if shared := len(pairs) - len(kept):
        log.info("%d pairs are left out, since a later split has their premise.", shared)
    return kept


def pooled_split(pairs: Sequence[Labelled], split: str) -> list[Labelled]:
    """The paper's 150,000, 20,000 and 20,000 entailed pairs, or as near as whole premises come.

    A smaller corpus is divided in the same proportions.
    """
    entailed = {(p.premise.casefold(), p.hypothesis) for p in pairs if p.label == ENTAILMENT}
    counts = Counter(premise for premise, _ in entailed)
    premises = iter(sorted(counts, key=lambda text: hashlib.sha256(text.encode()).digest()))
    share, splits = min(1, len(entailed) / sum(_POOLED_PAIRS.values())), dict[str, str]()
    for name, wanted in _POOLED_PAIRS.items():
        taken = 0
        while taken < share * wanted and (premise := next(premises, None)) is not None:
            splits[premise], taken = name, taken + counts[premise]
    return [pair for pair in pairs if splits.get(pair.premise.casefold()) == split]

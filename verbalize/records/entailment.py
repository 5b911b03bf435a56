"""Labelled pairs of a premise and a hypothesis, as SNLI, MultiNLI and SICK have them."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.rows import Record, column_key, listed_in, texts_in

log = logging.getLogger(__name__)

PREMISE, HYPOTHESIS = "premise", "hypothesis"
LABELS = ENTAILMENT, NEUTRAL, CONTRADICTION = "entailment", "neutral", "contradiction"
NOT_ENTAILED = "not entailment"

_ROLES = {
    PREMISE: (PREMISE, "sentence1", "sentencea"),
    HYPOTHESIS: (HYPOTHESIS, "sentence2", "sentenceb"),
    "label": (
        *("goldlabel", "entailmentlabel", "entailmentjudgment", "label", "labels"),
        *("gold", "class", "relation", "entailment", "entailed", "entails"),
    ),
}
_WORDS = {
    **dict.fromkeys((ENTAILMENT, "entailed", "entails", "e"), ENTAILMENT),
    **dict.fromkeys((NEUTRAL, "n"), NEUTRAL),
    **dict.fromkeys((CONTRADICTION, "contradicts", "contradictory", "c"), CONTRADICTION),
    **dict.fromkeys((NOT_ENTAILED, "non entailment", "not entailed"), NOT_ENTAILED),
    **dict.fromkeys(("", "-", "-1"), ""),
}
_NUMBERS = {str(number): label for number, label in enumerate(LABELS)}  # As in TFDS.
_TERSE = {*_NUMBERS, "-1", "-", "", "yes", "no", "true", "false"}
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
    return next((role for role, names in _ROLES.items() if _key(column) in names), None)


@lru_cache(maxsize=1024)
def _key(column: str) -> str:
    return column_key(column).replace(" ", "")


def labelled_in(items: Sequence[Record | Example], ignored: Iterable[str] = ()) -> list[Labelled]:
    """Empty for other records. Without labels, or with them `ignored`, all are entailed."""
    records = [item for item in items if isinstance(item, Record)]
    keys = dict.fromkeys(_key(name) for record in records for name, _ in record.cells)
    premise, hypothesis, label = (
        next(filter(keys.__contains__, own), "") for own in _ROLES.values()
    )
    if not (premise and hypothesis):
        return []
    label = label or _column_of_labels(records)
    given = [_spelled(" ".join(_texts(record, label))) if label else "" for record in records]
    is_named, is_ignored = (
        (premise, hypothesis) == (PREMISE, HYPOTHESIS),
        label in map(_key, ignored),
    )
    if not (is_named or any(each.startswith("entail") or each == "e" for each in given)):
        if label and not is_ignored and set(given) <= _TERSE:
            raise DataError(
                f"{records[0].origin}: these may be labelled pairs, but the labels do not say what "
                f"they mean. Write {', '.join(LABELS)} in their place. For other pairs of texts, "
                "give --input and --target, and the labels to --ignore."
            )
        return []
    known = _WORDS | _numbers(set(given), records[0].origin) if label and not is_ignored else None
    pairs = []
    for record, spelled in zip(records, given, strict=True):
        if known and spelled not in known:
            raise DataError(
                f"{record.origin}: '{spelled:.40}' is no label. Write {', '.join(LABELS)} or -."
            )
        source, own = " ".join(_texts(record, premise)), known[spelled] if known else ENTAILMENT
        pairs += [
            Labelled(source, text, own, record) for text in _texts(record, hypothesis) or [""]
        ]
    return _without_conflicts(pairs)


def _texts(record: Record, key: str) -> list[str]:
    cells = (cell for name, cell in record.cells if _key(name) == key)
    return [text for cell in cells for text in texts_in(listed_in(cell), record.origin)]


def _column_of_labels(records: Sequence[Record]) -> str:
    """One of another name, known by what it holds."""
    cells = (cell for record in records for cell in record.cells if isinstance(cell[1], str))
    return next((_key(name) for name, text in cells if text.lower() in LABELS), "")


def _without_conflicts(pairs: Sequence[Labelled]) -> list[Labelled]:
    """A pair that has two labels has none."""
    counts = Counter(each[:2] for each in {pair[:3] for pair in pairs if pair.label})
    return [pair._replace(label="") if counts[pair[:2]] > 1 else pair for pair in pairs]


def _spelled(label: str) -> str:
    label = label.lower().removesuffix(".0")
    return label if label.startswith("-") else label.replace("_", " ").replace("-", " ")


def _numbers(labels: set[str], origin: str) -> dict[str, str]:
    if labels & _NUMBERS.keys() and "2" not in labels:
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
            others = [
                (name, cell) for name, cell in record.cells if role_of(name) in (None, "label")
            ]
            cells = [(PREMISE, premise), (HYPOTHESIS, hypothesis), *others]
            kept[premise, hypothesis] = record._replace(cells=cells)
    if not kept:
        raise DataError(f"{where} holds no pair that is labelled {ENTAILMENT}.")
    if len(kept) < len(pairs):
        log.info("%s: %d of %d pairs are entailed and distinct.", where, len(kept), len(pairs))
    return list(kept.values())


def apart_from(
    items: Sequence[Record | Example], others: Iterable[Record | Example]
) -> list[Record | Example]:
    """Without those that have the premise of one of the `others`."""
    taken = set(map(_premise, others)) - {""}
    kept = [item for item in items if _premise(item) not in taken]
    if shared := len(items) - len(kept):
        log.info("%d pairs are left out, since a later split has their premise.", shared)
    return kept


def has_labels(item: Record | Example) -> bool:
    """Or at least the names that only such pairs have."""
    keys = {_key(name) for name, _ in item.cells} if isinstance(item, Record) else set()
    return {PREMISE, HYPOTHESIS} <= keys or set(map(role_of, keys)) >= _ROLES.keys()


def _premise(item: Record | Example) -> str:
    cells = item.cells if isinstance(item, Record) else ()
    return next((str(c).strip().casefold() for name, c in cells if role_of(name) == PREMISE), "")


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

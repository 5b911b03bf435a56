"""DART's JSON (Nan et al. 2021). Its XML is WebNLG's."""

from collections.abc import Mapping
from typing import Any

from verbalize.records.examples import Example
from verbalize.records.rows import texts_in
from verbalize.records.totto import in_format
from verbalize.records.webnlg import plain_fact


def dart_example(value: Any, origin: str) -> Example | None:
    if not (isinstance(value, Mapping) and "tripleset" in value):
        return None
    with in_format("DART", origin):
        # A few of its triples have a blank part, from a table's empty cell.
        triples = [each for each in value["tripleset"] if "" not in map(str.strip, each)]
        facts = tuple(plain_fact(each, origin) for each in triples or value["tripleset"] or [[]])
        annotations = value.get("annotations", ())
        sources = dict.fromkeys(each.get("source", "") for each in annotations)
        texts = texts_in([each["text"] for each in annotations], origin)
        return Example(facts, tuple(texts), origin, {"source": ", ".join(sources)})

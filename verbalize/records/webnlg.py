"""WebNLG's XML, releases 2017 to 3.0 (Gardent et al. 2017; Castro Ferreira et al. 2020)."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from verbalize.errors import DataError
from verbalize.records.examples import Example, Fact
from verbalize.records.files import read_bytes
from verbalize.records.rows import triple_of

# The releases' test folders also hold these examples again, in parts and without references.
TEST_FILES = ("testdata_with_lex.xml", "rdf-to-text-generation-test-data-with-refs-en.xml")

UNSEEN_IN_2017 = {"Artist", "Athlete", "CelestialBody", "MeanOfTransportation", "Politician"}
UNSEEN_IN_3 = {"Film", "MusicalWork", "Scientist"}


def read_webnlg(path: Path) -> list[Example]:
    try:
        root = ElementTree.fromstring(read_bytes(path))
    except DefusedXmlException:
        raise DataError(f"{path} declares XML entities, which are not read. Expand them.") from None
    except (ParseError, LookupError, ValueError) as error:  # The last two are for encodings.
        raise DataError(f"{path} is not valid XML: {error}.") from None
    return [
        _example(entry, f"{path}, entry {entry.get('eid', number)}")
        for number, entry in enumerate(root.iter("entry"), start=1)
    ]


def entry_of(
    triples: Iterable[Any], texts: Iterable[str], category: str, unseen: set[str], origin: str
) -> Example:
    facts = tuple(plain_fact(triple, origin) for triple in triples)
    tags = {"category": category, "subset": "unseen" if category in unseen else "seen"}
    return Example(facts, tuple(filter(None, map(str.strip, texts))), origin, tags)


def plain_fact(triple: Any, origin: str) -> Fact:
    subject, attribute, value = triple_of(triple, origin)
    return Fact(_plain(subject), attribute, _plain(value))


def _example(entry: Element, origin: str) -> Example:
    triples = [triple.text for triple in entry.iterfind("modifiedtripleset/mtriple")]
    if not triples:
        raise DataError(f"{origin}: no <mtriple> in a <modifiedtripleset>, as WebNLG has.")
    texts = (lex.findtext("text") or "".join(lex.itertext()) for lex in entry.iterfind("lex"))
    # Releases after 2017 give each entry a shape, and train on what 2017 held out.
    unseen = UNSEEN_IN_3 if "shape" in entry.attrib else UNSEEN_IN_2017
    return entry_of(triples, texts, entry.get("category", ""), unseen, origin)


def _plain(term: str) -> str:
    """Undoes DBpedia's notation: quotation marks around literals, underscores in names."""
    if len(term) > 2 and term[0] == term[-1] == '"' and '"' not in term[1:-1]:
        term = term[1:-1]
    return term if "://" in term else term.replace("_", " ")

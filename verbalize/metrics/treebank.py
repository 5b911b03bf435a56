"""The words that COCO's scorers see: Penn Treebank tokens in lower case, without punctuation.

Those scorers call Stanford's tokeniser, which needs Java. This one is tested against its output.
At each place the rule with the longest match wins, and the earlier rule wins a tie.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from html import unescape
from itertools import islice

from verbalize.metrics.tokens import MARKS
from verbalize.records.examples import Example

_LETTER = rf"(?:[^\W\d_²³¹¼-¾⁰-₟⅓-⅞]|[\u00ad\u02c2-\u02ff{MARKS}])"
_ALNUM = rf"(?:{_LETTER}|\d)"
_APOSTROPHE = "['’]"
_ACRONYM = r"[A-Za-z](?:\.[A-Za-z])+"
_CLITIC = rf"{_APOSTROPHE}(?i:[msd]|re|ve|ll)"
_WORD = rf"{_LETTER}{_ALNUM}*(?:[.!?]{_LETTER}{_ALNUM}*)*"
_PART = rf"(?:[dDoOlL]['’‘]{_ALNUM})?{_ALNUM}+"
_SLASHED = r"[A-Za-z0-9]+(?:-[A-Za-z]+){0,2}"

# Words that keep their full stop. The first kind does so even when one letter follows it directly.
_CLOSING = (
    "(?i:al|ala|apr|ariz|assn|aug|bancorp|bhd|bldg|blvd|bros|calif|colo|conn|corp|cos?|ct|dak|dec"
    "|esq|est|etc|ext|feb|fla|fri|ga|inc|ind|intl|jan|jr|jul|jun|kans?|ky|ltd|mar|md|mich|minn|mo"
    r"|mont?|neb|nev|nov|oct|okla|penn|(?:ph|ed)\.d|plc|pp?t[ey]s?|rd|rt|sept?|seq|sq|sr|sys|tel"
    "|tenn|thu|thurs|tues?|univ|va|vt|wed|wisc?|wyo)"
    "|(?=[A-Z])(?i:ark|az|del|ill|la|mass|miss|ore|pa|tex|wash)"
)
_OPENING = (
    "(?i:adj|adm|adv|alex|assoc|asst|attys?|ave|brig|capt|cf|cie|co?mdr|col|cpl|dept|det|drs?|elec"
    "|ens|ft|gen|govs?|hon|insp|invt|jos|lieut|lt|maj|messrs|m[ft]g|mlle|mme|mrs?|ms|msgr|mt|natl"
    "|pfc|ph|pres|profs?|pvt|reps?|rev|sens?|sfc|sgt|spc|ste?|supts?|treas|vs|wm)"
)
_BEFORE_NUMBERS = "(?i:art|ca|figs?|nos?|op|pp|prop)"
# After an initial, these words show that its full stop ended a sentence.
_STARTER = (
    r"(?=[A-Z])(?i:a|about|according|additionally|after|an|as|at|but|earlier|he|her|here|however"
    r"|if|in|it|last|many|more|now|once|one|other|our|she|since|so|some|such|that|the|their|then"
    r"|there|these|they|this|we|what|when|while|yet|you|mr\.|ms\.)"
)

# A rule's first group, if it has one, is the token; the rest of its match only counts as length.
_RULES = [
    re.compile(rule)
    for rule in [
        r"(?i)(can(?=not)|gon(?=na)|wan(?=na)|got(?=ta)|gim(?=me)|lem(?=me))(?:not|na|ta|me)",
        r"(?i)('t)(?:is|was)",
        r"</?[A-Za-z][A-Za-z0-9_:.-]*/?>",
        rf"({_WORD}){_CLITIC}",
        rf"([A-Za-z]*[A-MO-Za-mo-z])(?i:n{_APOSTROPHE}t)",
        _WORD,
        rf"(?i:{_APOSTROPHE}(?:n{_APOSTROPHE}|n(?= |$)|em|till?|cause|[2-9]0s))",
        rf"(?i:[ldjy]){_APOSTROPHE}",
        rf"[A-HJ-XZn]['’‘`]{_LETTER}{{2,}}",
        rf"{_LETTER}+[aeiouyAEIOUY]['’‘`][aeiouA-Z]{_LETTER}*",
        r"(?i:-[lr][rcs]b-)",
        r"https?://[^ \"<>|()]+[^ \"<>|.!?(){},-]",
        r"[a-zA-Z0-9][^ \"<>|()@]*@(?:[^ \"<>|().]+\.)*[^ \"<>|().]+",
        rf"@[a-zA-Z_][a-zA-Z_0-9]*|#{_LETTER}+|[cC]\+\+|[cCfF]#",
        rf"({_CLITIC})(?:[^A-Za-z]|$)",
        rf"(?i:n{_APOSTROPHE}t)(?![A-Za-z])",
        r"\d{1,2}[-/]\d{1,2}[-/]\d{2,4}",
        r"[-+]?(?:\d*(?:[.:,]\d+)+|\d+)",
        r"[⁺⁻₊₋]?(?:[⁰¹²³⁴-⁹]+|[₀-₉]+)",
        r"(?:\d{1,4}[- ])?\d{1,4}[/⁄]\d{1,4}",
        rf"(?i:pro-|anti-)|{_APOSTROPHE}\d\d(?= |$)",
        rf"{_SLASHED}(?:/{_SLASHED}){{1,2}}",
        r"[A-Z]*\$",
        rf"((?:{_CLOSING})\.).{{0,2}}",
        rf"(?:{_OPENING}|{_ACRONYM})\.",
        rf"[A-Za-z]\.(?! {_STARTER}(?: |$))",
        rf"({_BEFORE_NUMBERS}\.) ?\d",
        rf"({_WORD}\.|{_PART}(?:[-_]{_PART})*\.)[,;:]",
        r"(?:\(\d{2,3}\) ?|\+{0,2}(?:\d{2,4}[- ])?\d{2,4}[- ])\d{3,4}[- ]?\d{3,5}",
        rf"[A-Za-z0-9][A-Za-z0-9.,]*(?:-(?:{_ACRONYM}\.|[A-Za-z0-9]+))+",
        rf"{_PART}(?:[-_‐‑]{_PART})*",
        r"[A-Z]+(?:[+&][A-Z]+)+",
        r"([<>]?[:;=][-o*']?[()DPdpO\\{@|\[\]])(?:[^A-Za-z]|$)",
        r"\.{3,5}|-+|[?!]+|\*+|_+|#+|@+|<<|>>|''|``|.",
    ]
]
_PLAIN = re.compile(r"(?!(?i:cannot|gonna|wanna|gotta|gimme|lemme))([A-Za-z]+),?(?: |$)")
_SPELLINGS = str.maketrans(
    {
        "(": "-lrb-",
        ")": "-rrb-",
        "£": "#",
        "€": "$",
        "¤": "$",
        "¢": "cents",
        "\xad": "",
        " ": "\xa0",
    }
    | {"¼": "1/4", "½": "1/2", "¾": "3/4", "⅓": "1/3", "⅔": "2/3"}
)
_ENTITY = re.compile("&(?:amp|quot|apos|lt|gt);")
_ENDING = re.compile(rf"{_CLITIC}|(?i:n’t)")
_BRACKETS = {"[": "-lsb-", "]": "-rsb-", "{": "-lcb-", "}": "-rcb-"}
_DROPPED = re.compile(
    r"""[.?!,:;"…–—―‐‑‒‘’“”«»‹›「」『』₹₩⁇\ufffd]|'{1,2}|`{1,2}|-{1,4}|\.{3,5}|[\x00-\x1f\u200b-\u200f\ufeff]"""
    r"|[\U00010000-\U0010ffff]|"
)
_REACH = 128  # Rules see no further, which keeps the time linear.


def as_coco(outputs: Sequence[str], examples: Sequence[Example]) -> tuple[list[str], list[Example]]:
    """With spaces between the tokens.

    COCO tokenises all outputs as one file and all references as another. Whether a text's last full
    stop belongs to an initial, as in `Serie B.`, thus depends on how the next text begins.
    """

    def in_file(texts: Sequence[str]) -> Iterator[str]:
        return map(coco_text, texts, ("".join(text.split()[:1]) for text in (*texts[1:], "")))

    references = in_file([text for example in examples for text in example.references])
    return list(in_file(outputs)), [
        replace(example, references=tuple(islice(references, len(example.references))))
        for example in examples
    ]


@lru_cache(maxsize=2**16)
def coco_text(text: str, next_word: str = "") -> str:
    """
    >>> coco_text("Ada's 3.5-ton, well-known car (1,200 kg).")
    "ada 's 3.5-ton well-known car -lrb- 1,200 kg -rrb-"
    """
    text, tokens, place = (
        " ".join(_ENTITY.sub(lambda found: unescape(found[0]), text).split()),
        [],
        0,
    )
    end, text = len(text), f"{text} {next_word}" if text.endswith(".") else text
    while place < end:
        if plain := _PLAIN.match(text, place):
            tokens.append(plain[1].lower())
            place = plain.end()
            continue
        # A token that holds spaces is a number; other rules look only at the following word.
        words = 4 if text[place] in "0123456789(+" else 2
        token = _longest_match(" ".join(text[place : place + _REACH].split(" ", words)[:words]))
        place += len(token) + (text[place + len(token) : place + len(token) + 1] == " ")
        if not _DROPPED.fullmatch(token):
            token = token.replace("’", "'") if _ENDING.fullmatch(token) else token
            tokens.append(_BRACKETS.get(token, token).lower().translate(_SPELLINGS))
    return " ".join(filter(None, tokens))


@lru_cache(maxsize=2**16)
def _longest_match(ahead: str) -> str:
    best = max(filter(None, (rule.match(ahead) for rule in _RULES)), key=re.Match.end)
    return best[best.re.groups]

"""What every vocabulary has: padding at 0, the end token at 1, and control tokens by name."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import ClassVar

from verbalize.errors import DataError

PAD_ID, END_ID = 0, 1
MAX_BEGUN_BYTES = 24
MARKERS = "<S>", "<P>", "<O>"
_ELEMENTS = "meta", "table", "row", "cell", "col_header", "row_header"
_TAGS = tuple(f"<{slash}{name}>" for name in _ELEMENTS for slash in ("", "/"))
SENTENCE_MASK, WORD_MASK = "<mask_1>", "<mask_2>"
CONTROLS = (*MARKERS, *_TAGS, SENTENCE_MASK, WORD_MASK)

STRAY_SPACE = re.compile(
    r" (?=[.,;:!?%)\]'’])|(?<=[(\[$£€]) |(?<=\w ['’]) (?=(?:[stdm]|re|ve|ll)\b)"
    r"|(?<=\d \.) (?=\d)|(?<=\d :) (?=\d\d\b)|(?<=\d ,) (?=\d{3}\b)"
    r"|(?<=[a-z]) (?=- [a-z])|(?<=[a-z] -) (?=[a-z])"
)
"""Where every mark is a word of its own, the spaces around it are a guess."""
_SURROGATE = re.compile("[\ud800-\udfff]")


class Vocabulary(ABC):
    """No text encodes to a control token."""

    file_name: ClassVar[str]
    keeps_case: bool = True
    opening: tuple[int, ...] = ()
    closing: tuple[int, ...] = (END_ID,)
    """The tokens with which a source begins and ends."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def id_of(self, piece: str) -> int: ...

    @abstractmethod
    def _encode(self, text: str) -> list[int]: ...

    @abstractmethod
    def _spellings(self) -> list[bytes]: ...

    @cached_property
    def spellings(self) -> list[bytes]:
        """The bytes that each id stands for; none for control tokens and the unknown token."""
        return self._spellings()

    def encode(self, text: str) -> list[int]:
        if _SURROGATE.search(text):
            raise DataError(f"{text!a:.60} is not valid Unicode. Give it as UTF-8.")
        return self._encode(text)

    def encode_first(self, text: str) -> list[int]:
        """For a text with which a source begins."""
        return self.encode(text)

    def unfinished(self, ids: list[int], *, after_space: bool) -> tuple[list[int], list[bytes]]:
        """A prefix's whole words, and the pieces of what it has of the next, with its space."""
        whole, begun = [*ids], [b" "] * after_space
        while whole and not b"".join(begun).startswith(b" ") and self._may_begin(whole, begun):
            begun.insert(0, self.spellings[whole.pop()])
        return whole, begun

    def _may_begin(self, whole: list[int], begun: list[bytes]) -> bool:
        last = self.spellings[whole[-1]]
        return bool(last) and len(b"".join([last, *begun])) <= MAX_BEGUN_BYTES

    def spelled(self, ids: Iterable[int]) -> bytes:
        return b"".join(self.spellings[i] for i in ids)

    def text_of(self, spelled: bytes) -> str:
        return spelled.decode(errors="replace")

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`, in which control tokens are silent."""
        return self.text_of(self.spelled(ids)).removeprefix(" ")

    def display(self, ids: Iterable[int]) -> str:
        """The text of `ids` with its markers and tags."""
        controls = {self.id_of(control): f" {control}".encode() for control in CONTROLS}
        spelled = b"".join(controls.get(i, self.spellings[i]) for i in ids)
        return spelled.decode(errors="replace").removeprefix(" ")

    def pieces_like(self, pattern: str) -> list[str]:
        """Those in ASCII that match. One that begins a word begins with a space."""
        pieces = (spelling.decode() for spelling in self.spellings if spelling.isascii())
        return list(filter(re.compile(pattern).fullmatch, pieces))

    def writable(self, rows: int) -> list[bool]:
        """For each row of a model's embedding, whether an output may hold that id."""
        spelled = [*map(bool, self.spellings), *[False] * (rows - len(self))]
        spelled[END_ID] = True
        return spelled

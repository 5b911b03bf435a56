"""The vocabularies of GPT-2, which loses nothing, and of GPT, which loses case and spacing."""

import re
from abc import abstractmethod
from typing import ClassVar

from verbalize.text.vocabulary import CONTROLS, END_ID, PAD_ID, STRAY_SPACE, Vocabulary
from verbalize.text.word_pieces import tokenizer_in

SEPARATOR = "="

# GPT-2 writes a visible byte as itself, and the others as the characters from 256 on.
_VISIBLE = [*range(0x21, 0x7F), *range(0xA1, 0xAD), *range(0xAE, 0x100)]
_BYTES = dict(enumerate(sorted(set(range(256)) - set(_VISIBLE)), start=256))


class BytePairs(Vocabulary):
    """The pieces whose ids padding and the end token need move to the end. The rest keep theirs."""

    file_name = "tokenizer.json"
    closing = ()
    _end: ClassVar[str]

    def __init__(self, serialized: bytes) -> None:
        super().__init__(serialized)
        self._tokenizer = tokenizer_in(serialized)
        count, end = self._tokenizer.get_vocab_size(), self._tokenizer.token_to_id(self._end)
        moved = [each for each in (*range(2, count), END_ID, PAD_ID) if each != end]
        self.origins: list[int | None] = [None, end, *moved, *[None] * len(CONTROLS)]
        """For each id the published one, if the token is not new."""
        ids = {origin: number for number, origin in enumerate(self.origins)}
        self.ids_in_order = [ids[origin] for origin in range(count)]
        """For each published id its own here."""

    @abstractmethod
    def _spelling(self, piece: str) -> bytes: ...

    def __len__(self) -> int:
        return len(self.origins)

    def id_of(self, piece: str) -> int:
        if piece in CONTROLS:
            return len(self) - len(CONTROLS) + CONTROLS.index(piece)
        origin = self._tokenizer.token_to_id(piece)
        return PAD_ID if origin is None else self.ids_in_order[origin]

    def _encode(self, text: str) -> list[int]:
        origins = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self.ids_in_order[origin] for origin in origins]

    def _spellings(self) -> list[bytes]:
        pieces: dict[int | None, str] = {n: p for p, n in self._tokenizer.get_vocab().items()}
        added = self._tokenizer.get_added_tokens_decoder()
        silent = {None, self.origins[END_ID], *added}
        return [b"" if n in silent else self._spelling(pieces[n]) for n in self.origins]


class Gpt2Pairs(BytePairs):
    _end = "<|endoftext|>"

    def encode(self, text: str) -> list[int]:
        return super().encode(text and f" {text}")

    def encode_first(self, text: str) -> list[int]:
        return super().encode(text)

    def _spelling(self, piece: str) -> bytes:
        return piece.translate(_BYTES).encode("latin-1")


class GptPairs(BytePairs):
    """A space ends a word, and does not begin one."""

    keeps_case = False
    _end = "\n</w>"  # It ends GPT's paragraphs, and no text encodes to it.

    def text_of(self, spelled: bytes) -> str:
        return STRAY_SPACE.sub("", super().text_of(spelled)).rstrip()

    def pieces_like(self, pattern: str) -> list[str]:
        """A whole word also counts as beginning one, and as capitalised."""
        words = [piece.rstrip() for piece in super().pieces_like(r"[a-z]+ ")]
        forms = (form for word in words for form in (word, f" {word}", f" {word.title()}"))
        return list(filter(re.compile(pattern).fullmatch, forms))

    def unfinished(self, ids: list[int], *, after_space: bool) -> tuple[list[int], list[bytes]]:
        whole, begun = [*ids], list[bytes]()
        while whole and not after_space and self._may_begin(whole, begun):
            begun.insert(0, self.spellings[whole.pop()].rstrip())
            after_space = bool(whole) and self.spellings[whole[-1]].endswith(b" ")
        return whole, begun

    def _spelling(self, piece: str) -> bytes:
        return piece.replace("</w>", " ").encode()

"""BERT's vocabulary. Unlike T5's it loses spacing, unknown characters and often case."""

import re

from tokenizers import Tokenizer, models

from verbalize.errors import ModelError
from verbalize.text.vocabulary import CONTROLS, END_ID, PAD_ID, STRAY_SPACE, Vocabulary

_SPECIAL = re.compile(r"\[\w+\]")


def tokenizer_in(serialized: bytes) -> Tokenizer:
    try:
        tokenizer = Tokenizer.from_buffer(serialized)
    except Exception as error:  # It has no error class of its own.
        raise ValueError(error) from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True  # As the text that they are.
    return tokenizer


class WordPieces(Vocabulary):
    """`[SEP]` ends a text, so it trades ids with the token that has `END_ID`."""

    file_name = "tokenizer.json"

    def __init__(self, serialized: bytes) -> None:
        super().__init__(serialized)
        self._tokenizer = tokenizer_in(serialized)
        ids = self._tokenizer.get_vocab()
        unused = sorted(ids[piece] for piece in ids if piece.startswith("[unused"))[1:]
        is_bert = isinstance(self._tokenizer.model, models.WordPiece) and "[CLS]" in ids
        if not is_bert or ids.get("[PAD]") != PAD_ID or len(unused) < len(CONTROLS):
            raise ModelError("The vocabulary must be BERT's, with [PAD] first and unused tokens.")
        self.traded = {ids["[SEP]"]: END_ID, END_ID: ids["[SEP]"]}
        ids |= dict(zip(CONTROLS, unused, strict=False))
        self._ids = {piece: self.traded.get(number, number) for piece, number in ids.items()}
        self.opening = (self._ids["[CLS]"],)
        self.keeps_case = self._encode("A") != self._encode("a")

    def __len__(self) -> int:
        return int(self._tokenizer.get_vocab_size())

    def id_of(self, piece: str) -> int:
        return int(self._ids["[UNK]" if piece == "<unk>" else piece])

    def text_of(self, spelled: bytes) -> str:
        return STRAY_SPACE.sub("", super().text_of(spelled))

    def _encode(self, text: str) -> list[int]:
        ids = self._tokenizer.encode(text, add_special_tokens=False).ids
        return [self.traded.get(number, number) for number in ids]

    def _spellings(self) -> list[bytes]:
        spellings = [b""] * len(self)
        for piece, number in self._ids.items():
            if piece not in CONTROLS and not _SPECIAL.fullmatch(piece):
                spellings[number] = f" {piece}".removeprefix(" ##").encode() or b" ##"
        return spellings

"""A SentencePiece vocabulary in which every text survives encoding and decoding."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import TypeAlias

from sentencepiece import SentencePieceProcessor
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from verbalize.errors import DataError, ModelError

PAD_ID, END_ID = 0, 1
MARKERS = "<S>", "<P>", "<O>"

_Piece: TypeAlias = ModelProto.SentencePiece
_SURROGATE = re.compile("[\ud800-\udfff]")
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # How SentencePiece spells a space.


class Vocabulary:
    """Wraps a model made by `lossless`. No text encodes to a control token."""

    def __init__(self, serialized: bytes) -> None:
        self.serialized = serialized
        self._model = ModelProto.FromString(serialized)
        self._model.normalizer_spec.add_dummy_prefix = False  # `encode` adds the first space.
        self._processor = SentencePieceProcessor(model_proto=self._model.SerializeToString())
        self._literal_space = [self.id_of(_byte_piece(byte)) for byte in SPACE.encode()]

    @classmethod
    def lossless(cls, serialized: bytes) -> "Vocabulary":
        """Adapts a pre-trained model's vocabulary.

        Normalisation is switched off, and characters without a piece are spelled in bytes. The
        bytes take the ids of the rarest pieces, because a pre-trained model can copy those ids
        already, whereas new rows of the embedding would all have to be learned.
        """
        model = ModelProto.FromString(serialized)
        if [piece.type for piece in model.pieces[:2]] != [_Piece.CONTROL] * 2:
            raise ModelError("The vocabulary must begin with padding and end tokens, as T5's does.")
        spec = model.normalizer_spec
        spec.name, spec.precompiled_charsmap, spec.remove_extra_whitespaces = "identity", b"", False
        for piece in model.pieces:
            if piece.type == _Piece.USER_DEFINED:  # Such as sentinels, which text would match.
                piece.type = _Piece.CONTROL
        if not model.trainer_spec.byte_fallback:
            model.trainer_spec.byte_fallback = True
            spare = _rarest_word_endings(model)
            for byte in range(256):
                piece = spare.pop() if spare else model.pieces.add()
                piece.piece, piece.type, piece.score = _byte_piece(byte), _Piece.BYTE, 0
        for marker in MARKERS:
            if all(piece.piece != marker for piece in model.pieces):
                model.pieces.add(piece=marker, type=_Piece.CONTROL)
        return cls(model.SerializeToString())

    def __len__(self) -> int:
        return len(self._processor)

    def id_of(self, piece: str) -> int:
        return int(self._processor.piece_to_id(piece))

    def encode(self, text: str) -> list[int]:
        if _SURROGATE.search(text):
            raise DataError(f"{text!a:.60} is not valid Unicode. Give it as UTF-8.")
        first, *rest = f" {text}".split(SPACE) if text else [""]
        ids: list[int] = self._processor.encode(first)
        for part in rest:
            ids += self._literal_space + self._processor.encode(part)
        return ids

    def decode(self, ids: Iterable[int]) -> str:
        """The text of `ids`, in which control tokens are silent."""
        return b"".join(self.spellings[i] for i in ids).decode(errors="replace").removeprefix(" ")

    def display(self, ids: Iterable[int]) -> str:
        """The text of `ids` with its markers."""
        markers = {self.id_of(marker): f" {marker}".encode() for marker in MARKERS}
        spelled = b"".join(markers.get(i, self.spellings[i]) for i in ids)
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

    @cached_property
    def spellings(self) -> list[bytes]:
        """The bytes that each id stands for; none for control tokens and the unknown token."""
        return [_spelling(piece) for piece in self._model.pieces]


def _byte_piece(byte: int) -> str:
    return f"<0x{byte:02X}>"


def _spelling(piece: _Piece) -> bytes:
    if piece.type == _Piece.NORMAL:
        return str(piece.piece).replace(SPACE, " ").encode()
    return bytes.fromhex(piece.piece[3:5]) if piece.type == _Piece.BYTE else b""


def _rarest_word_endings(model: ModelProto) -> list[_Piece]:
    """256 pieces that others can spell, or none if the vocabulary is too small to spare them."""
    if len(model.pieces) < 256 * 100:
        return []
    endings = [
        piece
        for piece in model.pieces
        if piece.type == _Piece.NORMAL and len(piece.piece) > 1 and piece.piece.isalpha()
    ]
    return sorted(endings, key=lambda piece: piece.score)[:256]

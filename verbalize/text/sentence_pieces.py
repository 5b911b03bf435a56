"""A SentencePiece vocabulary in which every text survives encoding and decoding."""

import io
from collections.abc import Iterable
from typing import TypeAlias

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from verbalize.errors import ModelError
from verbalize.text.vocabulary import CONTROLS, END_ID, PAD_ID, Vocabulary

_Piece: TypeAlias = ModelProto.SentencePiece
SPACE = "\N{LOWER ONE EIGHTH BLOCK}"  # How SentencePiece spells a space.
KINDS = "bpe", "unigram", "word"


class SentencePieces(Vocabulary):
    """Wraps a model made by `lossless`."""

    file_name = "spiece.model"

    def __init__(self, serialized: bytes) -> None:
        super().__init__(serialized)
        self._model = ModelProto.FromString(serialized)
        self._model.normalizer_spec.add_dummy_prefix = False  # `encode` adds the first space.
        self._processor = SentencePieceProcessor(model_proto=self._model.SerializeToString())
        self._literal_space = [self.id_of(_byte_piece(byte)) for byte in SPACE.encode()]

    @classmethod
    def lossless(cls, serialized: bytes) -> "SentencePieces":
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
        known = {piece.piece for piece in model.pieces}
        for control in CONTROLS:
            if control not in known:
                model.pieces.add(piece=control, type=_Piece.CONTROL)
        return cls(model.SerializeToString())

    @classmethod
    def trained(cls, texts: Iterable[str], size: int, kind: str = "bpe") -> "SentencePieces":
        """At most `size` pieces, or one for each character, besides bytes and control tokens."""
        written, texts = io.BytesIO(), list(texts)
        characters = len(set("".join(texts)))
        SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=written,
            model_type=kind,
            vocab_size=max(size, characters + 1) + 256 + 3,
            hard_vocab_limit=False,
            byte_fallback=True,
            normalization_rule_name="identity",
            max_sentence_length=2**20,
            num_threads=1,  # So that a resumed run has the same one.
            minloglevel=2,
            pad_id=PAD_ID,
            eos_id=END_ID,
            unk_id=2,
            bos_id=-1,
        )
        return cls.lossless((_with_spelling if kind == "word" else bytes)(written.getvalue()))

    def __len__(self) -> int:
        return len(self._processor)

    def id_of(self, piece: str) -> int:
        return int(self._processor.piece_to_id(piece))

    def _encode(self, text: str) -> list[int]:
        first, *rest = f" {text}".split(SPACE) if text else [""]
        ids: list[int] = self._processor.encode(first)
        for part in rest:
            ids += self._literal_space + self._processor.encode(part)
        return ids

    def _spellings(self) -> list[bytes]:
        return [_spelling(piece) for piece in self._model.pieces]


def _with_spelling(serialized: bytes) -> bytes:
    """A word model would spell an unknown word's space as the bytes of its symbol."""
    model = ModelProto.FromString(serialized)
    model.trainer_spec.model_type = model.trainer_spec.UNIGRAM
    model.pieces.add(piece=SPACE, score=min(piece.score for piece in model.pieces))
    return bytes(model.SerializeToString())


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

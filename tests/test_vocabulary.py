import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sentencepiece import SentencePieceProcessor

from verbalize import read
from verbalize.models.locating import locate
from verbalize.text.vocabulary import MARKERS

AWKWARD = [
    *("Tromsø", "Tromsøya", "Győr, Bahía", "−3 °C", "10⁶", "{x}", "007", "東京", "size < 5 {cm}"),
    *("a\nb", "a\tb", "<H>", "</s>", "<pad>", "<unk>", "<extra_id_0>", "<S> x <P>", "<0x41>"),
    *("  two  spaces ", "a▁b", "▁", "e\u0301", "ﬁ", "\u00a0", "🙂", ""),
]


@pytest.fixture(params=["t5", "tiny"], scope="module")
def vocabulary(request):
    if request.param == "t5":
        return request.getfixturevalue("t5_vocabulary")
    return request.getfixturevalue("tiny_model").vocabulary


@given(st.text() | st.lists(st.sampled_from(AWKWARD)).map("".join))
@example(" ".join(AWKWARD))
def test_any_text_survives_and_never_becomes_a_control_token(vocabulary, text):
    ids = vocabulary.encode(text)
    assert vocabulary.decode(ids) == text
    assert not {0, 1, 2, *map(vocabulary.id_of, MARKERS)} & set(ids)


def test_stock_sentencepiece_reads_the_saved_vocabulary_alike(t5_vocabulary):
    stock = SentencePieceProcessor(model_proto=t5_vocabulary.serialized)
    for text in (text for text in AWKWARD if "▁" not in text):
        assert stock.encode(text) == t5_vocabulary.encode(text)
        assert stock.decode(t5_vocabulary.encode(text)) == text


def test_english_keeps_the_ids_that_t5_was_pretrained_on(t5_vocabulary, real_data):
    original = SentencePieceProcessor(str(locate("google-t5/t5-small") / "spiece.model"))
    texts = [text for each in read("webnlg-2017").examples for text in each.references]
    assert all(t5_vocabulary.decode(t5_vocabulary.encode(text)) == text for text in texts)
    known = [" ".join(text.split()) for text in texts if 2 not in original.encode(text)]
    same = sum(original.encode(text) == t5_vocabulary.encode(text) for text in known)
    assert same / len(known) > 0.98
    assert len(t5_vocabulary) <= 32128

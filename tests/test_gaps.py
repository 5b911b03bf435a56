"""Gap sentences beside brute force with rouge-score, and the reading of documents."""

import gzip
import json
import tracemalloc
from collections import Counter
from itertools import islice

import numpy as np
import pytest
from rouge_score.rouge_scorer import RougeScorer

import verbalize
from verbalize.errors import DataError, SettingError
from verbalize.methods.features import DOCUMENT, Features, Featurizer, Method
from verbalize.methods.gaps.examples import Gaps
from verbalize.methods.gaps.masking import MASKED, WordMasking
from verbalize.methods.gaps.selection import STRATEGIES
from verbalize.methods.pairs import Chance, Pair
from verbalize.methods.sources import GAP, facts_in
from verbalize.records.documents import Document, DocumentsIn
from verbalize.records.examples import Fact
from verbalize.text.sentences import sentences_in
from verbalize.training.pretraining import Rounds

ANIMALS = [
    "Dogs chase cats.",
    "Birds watch cats and cats fear mice.",
    "Dogs chase birds and birds fear mice.",
    "Mice chase dogs and dogs chase mice.",
]
ROUGE = RougeScorer(["rouge1"])


def rng(seed=0):
    return np.random.default_rng(seed)


def random_sentences(seed, count):
    draw, words = rng(seed), "ant bee cow 42 dog eel fox gnu hen".split()
    return [f"{' '.join(draw.choice(words, draw.integers(1, 7))).title()}." for _ in range(count)]


@pytest.mark.parametrize("stop_words", [False, True])
def test_the_worked_example(stop_words):
    expected = {"lead": [0, 1], "ind_orig": [2, 3], "seq_orig": [1, 3], "ind_uniq": [1, 2]}
    for name, places in (expected | {"seq_uniq": [0, 2]}).items():
        assert Gaps(name, 0.5, stop_words=stop_words).chosen(ANIMALS, rng()) == places


def brute_force(sentences, gaps, name):
    def score(chosen):
        sides = ([s for n, s in enumerate(sentences) if (n in chosen) == own] for own in (1, 0))
        words = [" ".join(side).replace(".", "").split() for side in sides]
        texts = [" ".join(set(each) if name.endswith("uniq") else each) for each in words]
        return round(ROUGE.score(*texts)["rouge1"].fmeasure, 9)

    chosen = []
    for _ in range(gaps):
        before, rest = chosen * name.startswith("seq"), set(range(len(sentences))) - set(chosen)
        chosen.append(max(rest, key=lambda n: (score([*before, n]), n)))
    return sorted(chosen)


@pytest.mark.parametrize("name", ["ind_orig", "ind_uniq", "seq_orig", "seq_uniq"])
def test_principal_sentences_are_those_of_rouge_score(name):
    for seed in range(40):
        sentences = random_sentences(seed, 2 + seed % 9)
        expected = brute_force(sentences, max(1, len(sentences) * 45 // 100), name)
        assert Gaps(name, 0.45).chosen(sentences, rng()) == expected


@pytest.mark.parametrize("name", sorted(STRATEGIES.keys() - {"none"}))
def test_the_number_of_gaps(name):
    for size, ratio, count in (4, 0.3, 1), (7, 0.3, 2), (20, 0.45, 9), (100, 0.29, 29), (3, 1, 3):
        places = Gaps(name, ratio).chosen(["…", *random_sentences(0, size - 1)], rng())
        assert places == sorted(set(places)) and len(places) == count


def test_noise_and_a_ratio_of_its_own_vary_each_example():
    sentences = random_sentences(0, 20)
    varied = [Gaps(ratio=0.45, least_ratio=0.15).chosen(sentences, rng(n)) for n in range(60)]
    assert set(map(len, varied)) == set(range(3, 9))
    assert len({tuple(Gaps(noise=0.2).chosen(sentences, rng(n))) for n in range(20)}) > 1


@pytest.mark.parametrize(
    ("language", "sentences"),
    [
        ("en", ["Dr. X paid $3.50 in Jan. 2020.", "He left."]),
        ("de", ["Am 3. Oktober kam z. B. Herr Müller.", "Er ging."]),
        ("ja", ["今日は晴れです。", "明日は雨です。"]),
        ("hi", ["यह घर है।", "वह पेड़ है।"]),
    ],
)
def test_sentences_of_several_languages(language, sentences):
    assert sentences_in(" ".join(sentences), language) == sentences
    assert sentences_in("A title\r\n \r\nA wrapped\r\nline.") == ["A title", "A wrapped line."]


def featurizer(vocabulary, inputs=512, targets=256):
    return Featurizer(vocabulary, inputs, targets, Method(DOCUMENT))


def test_filling_the_gaps_restores_a_long_document(t5_vocabulary):
    sentences, small = [f"Line {n} says yes." for n in range(41)], featurizer(t5_vocabulary, 64, 16)
    text = " ".join([*sentences[:9], "Long " * 20 + "one.", *sentences[9:]])
    found, restored = Gaps("random", 0.5, left=0)(Document(text, ""), small, rng()), []
    for pair in found.pairs:
        missing = iter(sentences_in(pair.text))
        restored += [next(missing) if fact == GAP else fact.value for fact in pair.facts]
        assert not next(missing, None) and not small.source(pair).sentences_left_out
        assert facts_in(small(pair).source, t5_vocabulary).count(GAP) == pair.facts.count(GAP) > 0
    assert (restored, found.left_out) == (sentences, 1)
    assert Gaps()(Document("Only one.", ""), small, rng()) == ([], 1, 1)


def test_what_stands_in_a_gap(t5_vocabulary):
    gaps, seen = Gaps("lead", 0.1, left=0.2, swapped=0.3, deleted=0.1), Counter()
    document, draw = Document("One is first. Two. Three.", ""), rng()
    for _ in range(1000):
        (pair,) = gaps(document, featurizer(t5_vocabulary), draw).pairs
        assert pair.text == "One is first."
        seen[pair.facts[0].value if len(pair.facts) == 3 else "deleted"] += 1
    expected = {"": 400, "One is first.": 300, "Two.": 100, "Three.": 100, "deleted": 100}
    assert seen == pytest.approx(expected, abs=45)


def test_whole_words_are_masked(t5_vocabulary):
    word, mask = t5_vocabulary.encode("Tromsøish"), t5_vocabulary.id_of("<mask_2>")
    features = Features([t5_vocabulary.id_of("<mask_1>"), *word * 2000, 1], [1])
    marks = WordMasking(t5_vocabulary, 0.15)(features, Chance(0, "train", 0)).marks
    words = marks[MASKED][1:-1].reshape(2000, -1)
    assert (words.any(axis=1).sum(), words.all(axis=1).sum()) == (300, 300)
    kinds = (words == mask).all(axis=1).sum(), (words == word).all(axis=1).sum()
    assert kinds == pytest.approx((240, 30), abs=15)
    assert not marks[MASKED][[0, -1]].any() and marks["decoder_known"] == [1]


def test_a_long_document_keeps_its_first_whole_sentences(t5_vocabulary):
    room = len(t5_vocabulary.encode(" ".join(ANIMALS[:2]))) + 3
    pair = Pair((Fact("", "", "\n".join(ANIMALS)),), "", "")
    source = featurizer(t5_vocabulary, room).source(pair)
    assert t5_vocabulary.decode(source.tokens) == " ".join(ANIMALS[:2])
    assert (source.tokens[-1], source.sentences_left_out) == (1, 2)
    cut = featurizer(t5_vocabulary, 3).source(pair)
    assert (len(cut.tokens), cut.sentences_left_out) == (3, 4)


def texts_of(data, column=None, split="train"):
    shards = DocumentsIn(data, column).shards(split)
    return [each.text for shard in shards for each in shard.read(0)]


def test_every_format_gives_the_same_documents(file, tmp_path):
    texts = ['One, "two";\nthree. Four.', "Five. Six."]
    quoted = ['"{}"'.format(text.replace('"', '""')) for text in texts]
    lines = "\n\n".join(json.dumps({"id": 1, "Text": text}) for text in texts)
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    file("folder/about trains.txt", f"\ufeff{texts[0]}")
    for data in (
        texts,
        tmp_path / "a.jsonl.gz",
        file("b.json", json.dumps([{"mail": text} for text in texts])),
        file("c.csv", "My mails\n\nid;BODY\n" + "".join(f"7;{text}\n\n" for text in quoted)),
        file("d.csv", "\n".join(["text", *quoted])),
        file("folder/test results.md", texts[1]).parent,
    ):
        assert texts_of(data) == texts
    with pytest.raises(DataError, match=r"row 2: name the column .* has: a, b"):
        texts_of(file("e.csv", "a,b\nx,y\n"))
    with pytest.raises(DataError, match="line 2: not valid JSON"):
        texts_of(file("f.jsonl", '"One."\n{"text": \n'))


@pytest.mark.parametrize(
    "names",
    [
        "train/1.txt valid/1.txt test/1.txt",
        "data.jsonl dev.jsonl test.jsonl README.md",
        "blood_test_train.jsonl blood_test_dev.jsonl blood_test_test.jsonl LICENSE.txt",
    ],
)
def test_test_documents_are_not_trained_on(names, file, tmp_path):
    for number, name in enumerate(names.split()):
        file(f"data/{name}", f'"{number}"' if name.endswith("l") else str(number))
    assert [texts_of(tmp_path / "data", split=each) for each in ("train", "dev")] == [["0"], ["1"]]


def test_prose_does_not_decide_the_columns(file):
    assert texts_of(file("a.tsv", 'id\ttext\r1\t"Go," he said.\r')) == ['"Go," he said.']
    assert texts_of(file("b.csv", "text\nrain; we left\nsun; we came\n"))[0] == "rain; we left"
    with pytest.raises(DataError, match="may open a cell of several lines"):
        texts_of(file("c.tsv", 'id\ttext\n1\t"One\n2\tTwo\n3\t12"\n'))
    with pytest.raises(DataError, match="name the column"):
        texts_of(file("d.csv", "document,text\na.pdf,Some words.\n"))


def test_only_a_document_beside_its_summary_needs_no_option():
    pair = {"id": 7, "text": "A long text. It goes on.", "summary": "Short."}
    assert verbalize.read([pair]).columns.input == "text"
    assert (
        verbalize.read([{"article": "Armchair", "price": 5, "summary": "Red."}]).columns.input
        is None
    )


@pytest.mark.parametrize("ending", ["txt", "jsonl", "csv"])
def test_memory_does_not_grow_with_a_file(ending, file):
    line = json.dumps("Some words here. " * 30)
    path = file(f"large.{ending}", "text\n" * (ending == "csv") + f"{line}\n\n" * 16_000)
    tracemalloc.start()
    (shard,) = DocumentsIn(path).shards("train")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shard.size > 300 and peak < path.stat().st_size / 2


def test_rounds_can_be_entered_anywhere(file):
    for number in range(5):
        lines = "\n".join(f'"{number} {line}"' for line in range(number))
        folder = file(f"data/{number}.jsonl", lines).parent
    rounds = Rounds(DocumentsIn(folder).shards("train"), 0)
    whole = list(islice(rounds.starting_at(0), 40))
    assert whole[:20] != whole[20:] and sorted(whole[:10]) == sorted(set(whole))
    for start in 7, 11, 3, 25:
        assert rounds.taken(start, 4) == whole[start : start + 4]


def test_settings_that_cannot_work_are_refused():
    for settings in {"gaps": "none"}, {"gaps": "best"}, {"gaps_deleted": 0.9}, {"language": "EN!"}:
        with pytest.raises(SettingError):
            verbalize.Recipe(**settings)


def test_aeslc_in_its_own_files(real_data, file):
    assert len(verbalize.read("aeslc").examples) == 1906
    path = file("mails/dev/a.subject", "Hi.\nBye.\n\n@subject\nHello\n\n@ann0\ngreeting")
    (mail,) = verbalize.read(f"{path.parents[1]}:dev").examples
    assert (mail.facts[0].value, mail.references) == ("Hi.\nBye.", ("Hello",))

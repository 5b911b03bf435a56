"""BERTScore, Sentence-BERT and BLEURT on our own BERT, against the original packages."""

import json
import re
import shutil
from pathlib import Path

import bert_score
import numpy as np
import pytest
import tensorflow as tf
import torch
import transformers
from sentence_transformers import SentenceTransformer

from verbalize import score
from verbalize.errors import SettingError, VerbalizeError

MINI = "sentence-transformers/all-MiniLM-L6-v2"
OUTPUTS = [
    "The cat [SEP] sat </s> on the mat.",
    "Tromsø has 77,544 people — 東京 more.",
    "word after word " * 200,
]
REFERENCES = [
    ["A cat is sitting on a mat.", "The dog runs through a park."],
    ["Tromsø is a town of 77,544."],
    ["One word.", "word for word " * 50],
]


def each_score(metric, outputs=OUTPUTS, references=REFERENCES, **options):
    data = [{"row": row, "references": texts} for row, texts in enumerate(references)]
    options = {f"{metric}.{name}": value for name, value in options.items()}
    result = score(outputs, data, metrics=metric, options=options)
    return result.systems[0].measured.scores_per_input(metric)


@pytest.mark.parametrize(("model", "layer"), [("FacebookAI/roberta-base", 10), (MINI, 5)])
def test_bertscore_equals_its_authors(model, layer):
    theirs = bert_score.BERTScorer(model, num_layers=layer)
    # transformers 5 ignores the leading space that bert-score asks for in each call.
    theirs._tokenizer = transformers.AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    expected = dict(
        zip(["precision", "recall", "f"], theirs.score(OUTPUTS, REFERENCES), strict=True)
    )
    for measure in expected if model == MINI else ["f"]:
        ours = each_score("bertscore", model=model, layer=layer, measure=measure)
        np.testing.assert_allclose(ours, expected[measure], atol=2e-5)


def test_bertscore_is_one_for_the_reference_zero_for_nothing_and_rescales():
    found = each_score(
        "bertscore", ["A cat.", ""], [["A cat."]] * 2, model="roberta-base", rescale=True
    )
    assert found == pytest.approx([1, -0.814463 / (1 - 0.814463)], abs=1e-4)
    with pytest.raises(SettingError, match=r"bertscore\.layer=N"):
        each_score("bertscore", model=MINI)


def test_sbert_equals_sentence_transformers():
    theirs = SentenceTransformer(MINI)
    outputs, references = [*OUTPUTS, ""], [*REFERENCES, ["Something."]]
    expected = [
        float(theirs.similarity(theirs.encode(output), theirs.encode(texts)).max())
        for output, texts in zip(outputs, references, strict=True)
    ]
    np.testing.assert_allclose(
        each_score("sbert", outputs, references, model=MINI), expected, atol=2e-5
    )


def save_variables(folder, variables):
    names, tensors = zip(*variables.items(), strict=True)
    prefix = str(folder / "variables/variables")
    tf.raw_ops.SaveV2(
        prefix=prefix,
        tensor_names=names,
        shape_and_slices=[""] * len(names),
        tensors=list(map(tf.constant, tensors)),
    )


def test_bleurt_equals_the_same_regressor_in_transformers(tmp_path):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "the", "cat", "mat", "word", "a", ".", "##ting"]
    shape = {"hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}
    shape |= {"vocab_size": len(words), "num_hidden_layers": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    config = transformers.BertConfig(hidden_act="gelu_new", num_labels=1, **shape)
    theirs = transformers.BertForSequenceClassification(config).eval()
    variables = {}
    for name, tensor in theirs.named_parameters():
        torch.nn.init.normal_(tensor, std=0.5)
        ending = {"weight": "gamma", "bias": "beta"} if "Norm" in name else {"weight": "kernel"}
        *parts, last = (
            re.sub(r"layer\.(\d)", r"layer_\1", name).replace("classifier", "dense").split(".")
        )
        is_table = parts[-1].endswith("_embeddings")
        path = "/".join(parts if is_table else [*parts, ending.get(last, last)])
        variables[path] = tensor.detach().numpy() if is_table else tensor.detach().numpy().T
    save_variables(tmp_path, variables)
    (tmp_path / "vocab.txt").write_text("\n".join(words))
    (tmp_path / "bert.json").write_text(json.dumps(config.to_dict() | {"hidden_act": "gelu"}))
    files = {"vocab_file": "vocab.txt", "bert_config_file": "bert.json"}
    settings = files | {"do_lower_case": True, "max_seq_length": 64}
    (tmp_path / "bleurt_config.json").write_text(json.dumps(settings))

    tokenizer = transformers.BertTokenizer(
        {word: n for n, word in enumerate(words)}, split_special_tokens=True
    )
    expected = [
        theirs(**tokenizer(texts, [output] * len(texts), padding=True, return_tensors="pt"))
        .logits.mean()
        .item()
        for output, texts in zip(OUTPUTS[:2], REFERENCES, strict=False)
    ]
    np.testing.assert_allclose(each_score("bleurt", checkpoint=tmp_path)[:2], expected, atol=1e-4)

    (tmp_path / "bleurt_config.json").write_text(json.dumps(settings | {"vocab_file": None}))
    with pytest.raises(VerbalizeError, match="RemBERT"):
        each_score("bleurt", checkpoint=tmp_path)


def test_bleurt_equals_its_authors(tmp_path):
    """Their own graph and tokeniser, with random weights. Their package is not on PyPI."""
    original = pytest.importorskip("bleurt.score")
    folder = shutil.copytree(Path(original.__file__).parent / "test_checkpoint", tmp_path / "copy")
    rng = np.random.default_rng(0)
    save_variables(
        folder,
        {
            name: rng.normal(name.endswith("gamma"), 0.1, shape).astype(np.float32)
            if shape
            else np.int64(0)
            for name, shape in tf.train.list_variables(str(folder / "variables/variables"))
        },
    )
    outputs, references = [*OUTPUTS, "", "a b " * 300], [*REFERENCES, ["[SEP] É"], ["c d " * 300]]
    scorer = original.BleurtScorer(str(folder))
    expected = [
        np.mean(scorer.score(references=texts, candidates=[output] * len(texts)))
        for output, texts in zip(outputs, references, strict=True)
    ]
    ours = each_score("bleurt", outputs, references, checkpoint=folder)
    assert np.std(expected) > 0.01
    np.testing.assert_allclose(ours, expected, atol=2e-5)

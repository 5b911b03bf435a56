"""SeqIO tasks, and the model that T5X drives. Importing this registers our own tasks."""

from importlib.util import find_spec

from verbalize.errors import MissingExtraError

if find_spec("seqio") is None:
    raise MissingExtraError("SeqIO tasks need", "seqio")

from verbalize.methods.gaps.selection import NO_GAPS, STRATEGIES
from verbalize.tasks.preprocessors import shuffle_facts, shuffle_facts_each_epoch, tokenize
from verbalize.tasks.pretraining import (
    NEWS,
    WEB,
    documents_in,
    register_documents,
    register_summaries,
)
from verbalize.tasks.registry import (
    PARALLEL_TASKS,
    SNLI_TASK,
    TWT_MIXTURES,
    WEBNLG_TASKS,
    register,
    register_lattices,
    register_parallel,
    register_snli,
    register_tables,
    register_twt,
)
from verbalize.tasks.scoring import all_references, metric_fn
from verbalize.tasks.summaries import PUBLISHED
from verbalize.tasks.task_data import TaskData
from verbalize.tasks.vocabulary import LosslessVocabulary
from verbalize.training.recipe import Recipe

__all__ = [
    "LosslessVocabulary",
    "TaskData",
    "all_references",
    "documents_in",
    "metric_fn",
    "register",
    "register_documents",
    "register_lattices",
    "register_summaries",
    "register_tables",
    "shuffle_facts",
    "shuffle_facts_each_epoch",
    "tokenize",
]

for _order, _name in WEBNLG_TASKS.items():
    register(_name, "webnlg-2017", order=_order)

for _input, _name in TWT_MIXTURES.items():
    register_twt(_name, _input)

for (_data, _input), _name in PARALLEL_TASKS.items():
    register_parallel(_name, _data, _input)

register_snli(SNLI_TASK)

_WITH_GAPS = Recipe(max_target_tokens=256)
for _name in STRATEGIES.keys() - {NO_GAPS}:
    register_documents(f"verbalize_gsg_{_name}", WEB, _WITH_GAPS, gaps=_name)

_STOCHASTIC = {"gap_ratio": 0.45, "least_gap_ratio": 0.15, "gap_noise": 0.2}
register_documents("verbalize_gsg", {"web": WEB, "news": NEWS}, _WITH_GAPS.updated(_STOCHASTIC))

for _name in PUBLISHED:
    register_summaries(f"verbalize_{_name}", _name if _name == "aeslc" else f"tfds:{_name}")

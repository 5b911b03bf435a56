"""SeqIO tasks, and the model that T5X drives. Importing this registers our own tasks."""

from importlib.util import find_spec

from verbalize.errors import MissingExtraError

if find_spec("seqio") is None:
    raise MissingExtraError("SeqIO tasks need", "seqio")

from verbalize.tasks.preprocessors import shuffle_facts, shuffle_facts_each_epoch, tokenize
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
from verbalize.tasks.task_data import TaskData
from verbalize.tasks.vocabulary import LosslessVocabulary

__all__ = [
    "LosslessVocabulary",
    "TaskData",
    "all_references",
    "metric_fn",
    "register",
    "register_lattices",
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

"""What each of the defaults adds to plain fine-tuning, and what TWT's copy head would."""

from verbalize.studies.study import Condition, Section, Study

_UNREVISED = {"revise": False}

FAITHFULNESS = Study(
    title="From plain fine-tuning to the defaults",
    data=lambda folder: "webnlg-2017",
    recipe=(),
    budget_recipe=(),
    runs={
        "plain": {"order": "file", "substitution": 0, "renaming": 0, "average_weights": False},
        "averaged": {"order": "file", "substitution": 0, "renaming": 0},
        "substituted": {"order": "file", "renaming": 0},
        "planned": {"order": "planned", "renaming": 0},
        "renamed": {"order": "planned"},
        "copy-head": {"order": "planned", "techniques": "copy"},
    },
    conditions={
        "plain": Condition("plain", _UNREVISED),
        "averaged": Condition("averaged", _UNREVISED),
        "substituted": Condition("substituted", _UNREVISED, "averaged"),
        "planned": Condition("planned", _UNREVISED, "substituted"),
        "renamed": Condition("renamed", _UNREVISED, "planned"),
        "revised": Condition("renamed", baseline="renamed"),
        "copy-head": Condition("copy-head", _UNREVISED, "renamed"),
    },
    protocol="webnlg-2017",
    sections={
        "scores": Section(
            ("bleu", "chrf", "unsupported", "unsupported_numbers", "missing"),
            lambda example: example.tags.get("subset", "all"),
        )
    },
)

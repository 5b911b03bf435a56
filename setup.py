"""Package metadata. Tool settings are in pyproject.toml."""

import re
from pathlib import Path

from setuptools import find_packages, setup

root = Path(__file__).parent
(version,) = re.findall(r'__version__ = "(.+)"', (root / "verbalize/__init__.py").read_text())
# SeqIO imports the last two without declaring them, and TensorFlow needs the older NumPy.
seqio = ["seqio>=0.0.20", "numpy<2.6", "importlib_resources", "tensorboard"]
peers = [
    *("ctranslate2", "torch==2.13.0", "transformers>=5"),
    *("bert-score", "pycocoevalcap==1.2", "rouge-score", "sentence-transformers"),
]

setup(
    name="verbalize",
    version=version,
    description="Turn structured data into faithful text with small models that you train yourself",
    long_description=(root / "README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["verbalize", "verbalize.*"]),
    package_data={
        "verbalize": ["py.typed", "gin/*.gin", "reports/*.html", "serving/page/*", "studies/*.csv"]
    },
    include_package_data=False,
    entry_points={"console_scripts": ["verbalize = verbalize.cli.main:main"]},
    install_requires=[
        "defusedxml>=0.7",
        "filelock>=3.13",
        "flax>=0.12",
        "gin-config>=0.5",
        "huggingface_hub>=1.0",
        "jax>=0.10",
        "jaxtyping>=0.3",
        "jinja2>=3.1",
        "matplotlib>=3.9",
        "msgspec>=0.19",
        "nltk>=3.9",
        "numpy>=2",
        "openpyxl>=3.1",
        "optax>=0.2.6",
        "orbax-checkpoint>=0.12",
        "platformdirs>=4",
        "protobuf>=5",
        "pyoxigraph>=0.5",
        "rapidfuzz>=3.9",
        "rich>=13",
        "sacrebleu>=2.5,<3",
        "sacremoses>=0.1.1",
        "safetensors>=0.5",
        "scipy>=1.13",
        "sentencepiece>=0.2.1",
        "sentencex>=1.0.17",
        "starlette>=0.47",
        "tensorboardX>=2.6.4",
        "text-unidecode>=1.3",
        "tokenizers>=0.21,<1",  # 1.0 has another API, which transformers does not take yet.
        "typer>=0.16",
        "uvicorn>=0.35",
    ],
    extras_require={
        "gpu": ["jax[cuda12]"],
        "tpu": ["jax[tpu]"],
        "seqio": seqio,
        "beam": [*seqio, "apache-beam"],
        "meteor": ["pycocoevalcap==1.2"],  # It ships METEOR 1.5's program and tables.
        "bleurt": ["tensorflow", "numpy<2.6"],
        "test": [
            *peers,
            *(
                "hypothesis",
                "ipykernel",
                "nbclient",
                "playwright",
                "pytest",
                "pytest-xdist",
                "scikit-learn",
                "tensorboard",
            ),
            *("mypy", "ruff", "types-defusedxml", "types-openpyxl", "types-protobuf"),
        ],
        "benchmark": peers,
    },
)

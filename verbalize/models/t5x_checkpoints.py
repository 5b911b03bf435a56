"""T5X checkpoints. Our parameters have T5X's names, so only the wrapping differs."""

from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict

from verbalize.errors import ModelError
from verbalize.methods.features import Method
from verbalize.models.folder import save_model
from verbalize.models.locating import T5X_STATE, macro_beside
from verbalize.models.methods import with_method
from verbalize.models.model import Model
from verbalize.models.tensors import check_shapes, shapes_of


def export_checkpoint(model: Model, folder: Path) -> None:
    """Writes a model folder, which T5X needs for the shape and vocabulary, with `checkpoint_0`."""
    import orbax.checkpoint as ocp  # Slow to import.

    save_model(model, folder)
    state = {"target": model.params, "state": {"step": np.zeros((), np.int32)}}
    ocp.PyTreeCheckpointer().save(folder.resolve() / "checkpoint_0" / T5X_STATE, state)


def import_checkpoint(checkpoint: Path, base: Model) -> Model:
    import orbax.checkpoint as ocp

    if input := macro_beside(checkpoint, "INPUT"):
        attention = macro_beside(checkpoint, "LATTICE_ATTENTION") or ""
        method = Method.named(input, macro_beside(checkpoint, "TECHNIQUES"), attention)
        base = with_method(base, method)
    reader, state = ocp.PyTreeCheckpointer(), checkpoint.resolve() / T5X_STATE
    try:
        stored = {"target": reader.metadata(state).item_metadata.tree["target"]}
        # As NumPy arrays, since the devices that wrote them need not be here.
        as_numpy = jax.tree.map(lambda _: ocp.RestoreArgs(restore_type=np.ndarray), stored)
        wanted = ocp.args.PyTreeRestore(stored, restore_args=as_numpy, partial_restore=True)
        target = reader.restore(state, wanted)["target"]
    except Exception as error:  # Orbax has no error class of its own.
        raise ModelError(f"The checkpoint {checkpoint} cannot be read: {error!s:.300}") from None
    tensors = {k: v.astype(np.float32) for k, v in flatten_dict(target, sep="/").items()}
    check_shapes(tensors, shapes_of(base.config), checkpoint)
    return replace(base, params=unflatten_dict(tensors, sep="/"))

"""What depends on the machine: precision, the memory allocator and the compilation cache."""

import ctypes
import platform
from functools import cache
from pathlib import Path

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from platformdirs import user_cache_path

from verbalize.errors import choose

_CACHE_BYTES = 2**30
_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # From glibc's malloc.h.


def product_dtype(precision: str) -> DTypeLike:
    """The type of the matrix products. There is no float16, in which T5 overflows."""
    native = jnp.bfloat16 if _multiplies_bfloat16() else jnp.float32
    dtypes = {"auto": native, "float32": jnp.float32, "bfloat16": jnp.bfloat16}
    return choose("precision", precision, dtypes)


def accelerator_bytes() -> int | None:
    """The memory that JAX may take on one device. A CPU tells none."""
    limit: int | None = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    return limit


@cache
def prepare() -> None:
    """Sets the process up for speed, once, before the first computation."""
    if jax.config.values["jax_compilation_cache_dir"] is None:
        jax.config.update("jax_compilation_cache_dir", str(user_cache_path("verbalize") / "xla"))
        jax.config.update("jax_compilation_cache_max_size", _CACHE_BYTES)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.2)
    if platform.libc_ver()[0] == "glibc":
        # XLA allocates its workspace anew for every call. By default glibc would map it afresh
        # each time, and the page faults would take a quarter of a training step.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, -1)


def _multiplies_bfloat16() -> bool:
    device = jax.local_devices()[0]
    if device.platform == "gpu":
        return float(getattr(device, "compute_capability", "0").removeprefix("gfx")[:3]) >= 8
    cpuinfo = Path("/proc/cpuinfo")
    return device.platform == "tpu" or (cpuinfo.exists() and "_bf16" in cpuinfo.read_text())

"""JAX's usual broadcasting and type promotion for our own code, whatever the user has set."""

import contextlib
from collections.abc import Iterator

import jax


@contextlib.contextmanager
def usual_promotion() -> Iterator[None]:
    """A decorator for each function by which callers reach the rules' arithmetic.

    Under `jax.jit` it runs only while tracing, and so costs nothing.
    """
    with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
        yield

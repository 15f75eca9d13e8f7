"""Running a `Program` on a batch: as a GPU kernel, or in Pallas's interpreter."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.experimental import pallas as pl

from rktbtl_jax.speed.kernels import applying, mosaic
from rktbtl_jax.speed.kernels.applying import from_bits
from rktbtl_jax.speed.kernels.graph import INT
from rktbtl_jax.speed.kernels.keys import as_words, from_words
from rktbtl_jax.speed.kernels.program import Program
from rktbtl_jax.speed.packing import packed


def run_program(
    program: Program, *inputs: Array, outputs: Mapping[int, Any], updated: int, on_a_gpu: bool
) -> list[Array]:
    """Return the arrays that `outputs` describes by number.

    The first `updated` replace those inputs.

    An input with no axes is shared, and any other has a row for each match.
    """
    count = next(len(each) for each in inputs if each.ndim)
    # Inside the caller's loop, XLA would copy each result that did not overwrite its input.
    in_place = [n for n in program.written if n < updated and on_a_gpu]
    own = [number for number in sorted({*program.read, *in_place}) if inputs[number].ndim]
    rows = {number: as_words(inputs[number]).reshape(count, -1) for number in own}
    # The shared numbers go in as one array, because each array costs the kernel a parameter.
    shared = {n: as_words(inputs[n]).ravel() for n in program.read if not inputs[n].ndim}
    places = [(number, column) for number, words in shared.items() for column in range(len(words))]
    # It begins with the 0 that `Emitter` needs, which the compiler cannot see to be one.
    numbers = packed([jnp.int32(0), *shared.values()]).words.view(INT)[None]
    read = [number for number in rows if number not in in_place]
    fresh = {
        number: jax.ShapeDtypeStruct((count, len(row)), row[0].dtype)
        for number, row in program.written.items()
        if number not in in_place
    }

    def play(match: Array, numbers: Any, *refs: Any) -> None:
        sources = dict(zip((*read, *in_place), refs, strict=False))
        targets = dict(zip((*in_place, *fresh), refs[len(read) :], strict=True))

        def load(zero: Array, place: tuple[int, int]) -> Array:
            number, column = place
            if number in sources:
                return sources[number][match + zero, column]
            return from_bits(numbers[zero, 1 + places.index(place)], shared[number].dtype)

        def store(number: int, first: int, values: Sequence[Array]) -> None:
            if on_a_gpu:
                mosaic.store(targets[number], match, first, values)
            else:
                targets[number][match, first : first + len(values)] = jnp.stack(values)

        apply = applying.on_a_gpu if on_a_gpu else applying.in_jax
        program.run(apply, load, numbers[0, 0], store, in_place)

    given, kinds = [numbers, *(rows[number] for number in read)], list(fresh.values())
    if not program.written:
        made = []
    elif on_a_gpu:
        made = mosaic.launch(play, count, given, [rows[number] for number in in_place], kinds)
    else:
        made = pl.pallas_call(
            lambda *refs: play(pl.program_id(0), *refs), kinds, grid=(count,), interpret=True
        )(*given)
    results = dict(zip((*in_place, *fresh), made, strict=True))

    def output(number: int, kind: Any) -> Array:
        words = jax.eval_shape(as_words, kind)
        if number in program.unchanged:
            source = inputs[program.unchanged[number]]
            row = as_words(source).reshape(count if source.ndim else 1, -1)
            found = jnp.broadcast_to(row, (count, math.prod(words.shape[1:])))
        else:
            found = results[number] if words.size else jnp.zeros(0, words.dtype)
        return from_words(found.reshape(words.shape), kind)

    return [output(number, kind) for number, kind in outputs.items()]

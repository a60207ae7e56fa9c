"""Ways to reach rows of lanes that let the compiler keep a small vector in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from phylopower.models.discrete.chain import MOST_CHAIN_STATES
from phylopower.numerics.lanes import WIDTH, fill


def _view(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    """numba takes an array's width to be a variable, and so multiplies by it for every address."""
    view = context.make_array(kind)(context, builder, array)
    view.shape = builder.insert_value(view.shape, context.get_constant(types.intp, WIDTH), 1)
    return view


@intrinsic
def from_row(typing: Any, array: Any, row: Any) -> Any:
    """`array[row:]`, only for `load` and `store`: its length is not kept."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = _view(context, builder, array, values[0])
        view.data = builder.gep(view.data, [builder.mul(values[1], values[1].type(WIDTH))])
        return view._getvalue()

    return array(array, types.intp), generate


@intrinsic
def local_vector(typing: Any, like: Any) -> Any:
    """A row for each state, on the stack. No store to another array can be taken to change it."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        view = _view(context, builder, like, values[0])
        with builder.goto_entry_block():
            rows = ir.ArrayType(ir.VectorType(ir.DoubleType(), WIDTH), MOST_CHAIN_STATES)
            memory = builder.alloca(rows)
        view.data = builder.bitcast(memory, view.data.type)
        return view._getvalue()

    return like(like), generate


@intrinsic
def allows(typing: Any, cells: Any, tip: Any, bit: Any) -> Any:
    """`cells[tip] >> bit & 1`, as lanes. `cells` holds integers of 32 bits."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words, doubles = (ir.VectorType(each, WIDTH) for each in (ir.IntType(32), ir.DoubleType()))
        rows = context.make_array(cells)(context, builder, values[0]).data
        row = builder.gep(builder.bitcast(rows, words.as_pointer()), [values[1]])
        mask = builder.shl(words.element(1), values[2])
        masks = builder.insert_element(words(None), mask, words.element(0))
        masks = builder.shuffle_vector(masks, masks, words(None))
        is_set = builder.icmp_unsigned(
            "!=", builder.and_(builder.load(row, align=4), masks), words(None)
        )
        return builder.select(is_set, doubles([1.0] * WIDTH), doubles(None))

    lanes = typing.resolve_function_type(typing.resolve_value_type(fill), (types.float64,), {})
    return lanes.return_type(cells, types.intp, types.int32), generate

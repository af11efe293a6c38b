"""A 64-byte vector type for kernels, with the few operations that they need.

Everything is plain LLVM vector code, which becomes one AVX-512 register, two AVX2 registers or four NEON
ones. Only `dot4` names x86 instructions, and it has a portable form too. Arrays are addressed as flat
memory, whatever their shape, and nothing is bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

BYTES = 64
I8, I16, I32, I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))


class Vector(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype, self.lanes = dtype, BYTES * 8 // dtype.bitwidth
        super().__init__(f"Vector({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, vector.lanes))  # type: ignore[no-untyped-call]


class _Emitter:
    """An IR builder, with the numba types of the call that it is building."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.ir, self.types = context, builder, signature.args
        self.result = context.get_value_type(signature.return_type)

    def address(self, memory: Any, index: Any, pointee: Any) -> Any:
        """Where element `index` of the first argument is, as a pointer to `pointee`."""
        if isinstance(self.types[0], types.Array):
            memory = self.context.make_array(self.types[0])(self.context, self.ir, memory).data
        index = self.context.cast(self.ir, index, self.types[1], types.intp)
        return self.ir.bitcast(self.ir.gep(memory, [index]), pointee.as_pointer())

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        return self.ir.call(cgutils.get_or_insert_function(self.ir.module, kind, name), arguments)

    def pick(self, a: Any, b: Any, lanes: Any) -> Any:
        """The given lanes of `a` followed by `b`."""
        return self.ir.shuffle_vector(a, b, ir.Constant(ir.VectorType(I32, len(lanes)), list(lanes)))

    def repeat(self, value: Any, lanes: int) -> Any:
        one = self.ir.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, I32(0))
        return self.pick(one, one, [0] * lanes)

    def pair_sums(self, a: Any, b: Any) -> Any:
        lanes = range(2 * a.type.count)
        return self.ir.add(self.pick(a, b, lanes[::2]), self.pick(a, b, lanes[1::2]))

    def compare(self, relation: str, a: Any, b: Any) -> Any:
        dtype = self.types[0].dtype
        if isinstance(dtype, types.Float):
            return self.ir.fcmp_ordered(relation, a, b)
        return (self.ir.icmp_signed if dtype.signed else self.ir.icmp_unsigned)(relation, a, b)


def _operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Make an intrinsic from a function that emits its code, and one that gives its type."""

    def define(emit: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = cgutils.unpack_tuple(builder, values[0])
            inner = signature.return_type(*signature.args[0])
            return emit(_Emitter(context, builder, inner), *arguments) or context.get_dummy_value()

        def typer(typing: Any, *arguments: Any) -> Any:
            plain = [types.unliteral(argument) for argument in arguments]
            return result(*plain)(types.StarArgTuple.from_types(plain)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(typer)

    return define


def _arithmetic(symbols: tuple[Any, ...], whole: str, real: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return a if isinstance(a, Vector) and a == b else None

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if isinstance(signature.return_type.dtype, types.Float):
            return getattr(builder, real)(*values, flags=["contract"])
        return getattr(builder, whole)(*values)

    for symbol in symbols:
        type_callable(symbol)(lambda context: typer)
        lower_builtin(symbol, Vector, Vector)(generate)


_arithmetic((operator.add, operator.iadd), "add", "fadd")
_arithmetic((operator.sub,), "sub", "fsub")
_arithmetic((operator.mul,), "mul", "fmul")
_arithmetic((operator.xor,), "xor", "")
_arithmetic((operator.lshift,), "shl", "")


def _same(first: Any, *others: Any) -> Any:
    return first


@_operation(lambda memory, index: Vector(memory.dtype))
def load(e: _Emitter, memory: Any, index: Any) -> Any:
    return e.ir.load(e.address(memory, index, e.result), align=1)


@_operation(lambda memory, index, vector: types.none)
def store(e: _Emitter, memory: Any, index: Any, vector: Any) -> None:
    e.ir.store(vector, e.address(memory, index, vector.type), align=1)


@_operation(lambda memory, index: types.none)
def prefetch(e: _Emitter, memory: Any, index: Any) -> None:
    e.call("llvm.prefetch.p0", ir.VoidType(), e.address(memory, index, I8), I32(0), I32(3), I32(1))


@_operation(Vector)
def splat(e: _Emitter, value: Any) -> Any:
    """`value` in every lane."""
    return e.repeat(value, e.result.count)


@_operation(lambda memory, index: Vector(memory.dtype))
def splat4(e: _Emitter, memory: Any, index: Any) -> Any:
    """The four bytes at `index`, over and over."""
    return e.ir.bitcast(e.repeat(e.ir.load(e.address(memory, index, I32), align=1), 16), e.result)


@_operation(_same)
def lesser(e: _Emitter, a: Any, b: Any) -> Any:
    return e.ir.select(e.compare("<", a, b), a, b)


@_operation(_same)
def greater(e: _Emitter, a: Any, b: Any) -> Any:
    return e.ir.select(e.compare(">", a, b), a, b)


@_operation(_same)
def magnitude(e: _Emitter, a: Any) -> Any:
    """Absolute values. Integer lanes are read as signed."""
    dtype = e.types[0].dtype
    if isinstance(dtype, types.Float):
        return e.call(f"llvm.fabs.v{a.type.count}f{dtype.bitwidth}", a.type, a)
    return e.call(f"llvm.abs.v{a.type.count}i{dtype.bitwidth}", a.type, a, cgutils.false_bit)


@_operation(lambda a, b: types.int64)
def at_most(e: _Emitter, a: Any, b: Any) -> Any:
    """A mask whose bit i says whether a[i] <= b[i]."""
    return e.ir.zext(e.ir.bitcast(e.compare("<=", a, b), ir.IntType(a.type.count)), I64)


@_operation(_same)
def slide(e: _Emitter, before: Any, a: Any) -> Any:
    """`a` moved up one lane, with the last lane of `before` in front."""
    return e.pick(before, a, range(a.type.count - 1, 2 * a.type.count - 1))


@_operation(lambda a: Vector(types.uint16))
def narrow(e: _Emitter, a: Any) -> Any:
    """The same bytes, as 16-bit lanes."""
    return e.ir.bitcast(a, e.result)


@_operation(_same)
def hadamard(e: _Emitter, a: Any) -> Any:
    """The unscaled Walsh-Hadamard transform of the lanes."""
    lanes = range(a.type.count)
    for bit in (1 << power for power in range(len(lanes).bit_length() - 1)):
        signed = e.ir.fmul(
            a, ir.Constant(a.type, [-1.0 if i & bit else 1.0 for i in lanes]), flags=["contract"]
        )
        a = e.ir.fadd(signed, e.pick(a, a, [i ^ bit for i in lanes]), flags=["contract"])
    return a


@_operation(_same)
def popcount(e: _Emitter, a: Any) -> Any:
    """The number of set bits in a 64-bit word, or in each lane of a vector of them."""
    return e.call("llvm.ctpop.i64" if a.type == I64 else "llvm.ctpop.v8i64", a.type, a)


@_operation(lambda word: types.int64)
def lowest_bit(e: _Emitter, word: Any) -> Any:
    """The position of the lowest set bit of a word that is not zero."""
    return e.ir.cttz(word, cgutils.true_bit)


@_operation(lambda a: types.int64)
def total(e: _Emitter, a: Any) -> Any:
    """The sum of 64-bit lanes."""
    return e.call("llvm.vector.reduce.add.v8i64", I64, a)


@_operation(lambda like: types.CPointer(like.dtype))
def square(e: _Emitter, like: Any) -> Any:
    """Room on the stack for as many vectors as `like` has lanes."""
    return e.ir.bitcast(cgutils.alloca_once(e.ir, ir.ArrayType(like.type, like.type.count)), e.result)


@_operation(lambda memory, index: Vector(memory.dtype))
def totals(e: _Emitter, memory: Any, index: Any) -> Any:
    """Lane i is the sum of the i-th integer vector from `index` on. Far cheaper than a `total` of each."""
    first = e.address(memory, index, e.result)
    level = [e.ir.load(e.ir.gep(first, [I32(i)]), align=1) for i in range(e.result.count)]
    while len(level) > 1:
        level = [e.pair_sums(a, b) for a, b in zip(level[::2], level[1::2], strict=True)]
    return level[0]


@_operation(_same)
def dot4(e: _Emitter, sums: Any, a: Any, b: Any) -> Any:
    """Add to each 32-bit lane of `sums` the dot product of its four bytes of `a` and `b`, all below 128."""
    features = e.context.codegen().magic_tuple()[2].split(",")
    if "+avx512vnni" in features:
        a, b = e.ir.bitcast(a, sums.type), e.ir.bitcast(b, sums.type)
        return e.call("llvm.x86.avx512.vpdpbusd.512", sums.type, sums, a, b)
    if "+avx2" in features:
        halves = []
        for lanes in (range(32), range(32, 64)):
            x, y = e.pick(a, a, lanes), e.pick(b, b, lanes)
            pairs = e.call("llvm.x86.avx2.pmadd.ub.sw", ir.VectorType(I16, 16), x, y)
            halves.append(
                e.call("llvm.x86.avx2.pmadd.wd", ir.VectorType(I32, 8), pairs, e.repeat(I16(1), 16))
            )
        return e.ir.add(sums, e.pick(halves[0], halves[1], range(16)))
    wide = ir.VectorType(I32, BYTES)
    products = e.ir.mul(e.ir.zext(a, wide), e.ir.zext(b, wide))
    for offset in range(4):
        sums = e.ir.add(sums, e.pick(products, products, range(offset, BYTES, 4)))
    return sums

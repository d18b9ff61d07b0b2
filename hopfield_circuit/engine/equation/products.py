"""Matrix products on tiles. A coupling of any structure becomes a short list of these.

Operands are row-major, and a row holds one node's value in every lane. A Kronecker factor simply sees longer rows.
"""

from typing import Any

from hopfield_circuit.engine.cpu.crew import LINE, share
from hopfield_circuit.engine.cpu.jit import Leaf, inline
from hopfield_circuit.engine.cpu.memory import load, shifted, store
from hopfield_circuit.engine.cpu.simd import Vec
from hopfield_circuit.engine.cpu.simd import total as sum_of
from hopfield_circuit.engine.cpu.structs import Function, Indices, Int, Ints, Reals, Struct, Words, width, zeros
from hopfield_circuit.engine.cpu.tracing import unrolled

BLOCK_ROWS = 6


class Product(Struct):
    """``target = matrix @ source``, or ``+=``, for each of `repeats` consecutive operands."""

    leaf: Function  # takes the number of a part
    parts: Int  # into how many parts the work is cut, for threads
    rows: Int
    columns: Int
    length: Int  # scalars in a row of an operand
    repeats: Int
    source_stride: Int  # scalars from one operand to the next
    target_stride: Int
    overwrite: Int
    piece: Int  # a dense row is summed in pieces this long, since rounding grows with the length of a sum
    triangular: Int  # whether a dense matrix has only zeros above its diagonal
    source: Reals
    target: Reals
    values: Reals
    calls: Ints  # so far, of each part
    # These are for compressed rows only.
    per_lane: Int  # whether values is (entries, length)
    multiplies: Int  # whether each entry is also multiplied by row other_rows[entry] of other
    target_rows: Indices
    starts: Indices
    source_rows: Indices
    other_rows: Indices
    other: Reals
    # These are for entries that are products, whose factors are the `source_rows`.
    factor_starts: Indices
    roots: Reals
    # And these for a product of bytes.
    weights: Words
    digits: Words


@inline
def _put(overwrite: int, target: Vec, offset: int, value: Vec, count: int) -> None:
    store(target, offset, value if overwrite else value + load(value, target, offset), count)


@inline
def _block(height: int, product: Product, job: Any) -> None:
    """Some columns of `height` rows, whose sums stay in registers throughout."""
    matrix, source, target, begin, end, count = job
    s0 = s1 = s2 = s3 = s4 = s5 = zeros(product)
    for column in range(begin, end):
        x, k = load(s0, source, column * product.length), column * BLOCK_ROWS
        s0 += x * matrix[k]
        s1 += x * matrix[k + 1]
        s2 += x * matrix[k + 2]
        s3 += x * matrix[k + 3]
        s4 += x * matrix[k + 4]
        s5 += x * matrix[k + 5]
    sums = s0, s1, s2, s3, s4, s5
    for row in range(height):
        _put(product.overwrite and not begin, target, row * product.length, sums[row], count)


_any_block = unrolled(_block, 1, BLOCK_ROWS + 1)


@Leaf
def dense(product: Product, part: int) -> int:
    """`values` is packed as ``(blocks, columns, BLOCK_ROWS)``."""
    rows, columns, length = product.rows, product.columns, product.length
    first, last = share((rows + BLOCK_ROWS - 1) // BLOCK_ROWS, part, product.parts)
    for repeat in range(product.repeats):
        for start in range(0, length, width(product)):
            source = shifted(product.source, repeat * product.source_stride + start)
            for row in range(first * BLOCK_ROWS, last * BLOCK_ROWS, BLOCK_ROWS):
                matrix = shifted(product.values, row * columns)
                target = shifted(product.target, repeat * product.target_stride + row * length + start)
                begin, end = 0, min(row + BLOCK_ROWS, columns) if product.triangular else columns
                while begin < end:
                    job = matrix, source, target, begin, min(begin + product.piece, end), length - start
                    _any_block(min(rows - row, BLOCK_ROWS), product, job)
                    begin += product.piece
    return 0


@inline
def _turned(product: Product, part: int) -> bool:
    """True on every other call. A matrix that is read backwards then begins with what is still in the cache."""
    product.calls[part * LINE] += 1
    return product.calls[part * LINE] & 1 == 0


@Leaf
def symmetric_one_lane(product: Product, part: int) -> int:
    """Each entry below the diagonal is read once and used twice, since one lane is limited by memory.

    Panel p holds `width` rows, column by column, up to the end of its diagonal block. Its share of the result goes to
    row p of `target`; the rows are added up afterwards.
    """
    height, source, backwards = width(product), product.source, _turned(product, part)
    panels = (product.rows + height - 1) // height
    for turn in range(panels):
        panel = panels - 1 - turn if backwards else turn
        deal = (panels - 1 - panel) % (2 * product.parts)  # dealt to and fro, so that the parts are even
        if min(deal, 2 * product.parts - 1 - deal) == part:
            top, target = panel * height, shifted(product.target, panel * product.target_stride)
            matrix, sums = shifted(product.values, top * (top + height) // 2), zeros(product)
            x = load(sums, source, top)
            for column in range(top, min(top + height, product.rows)):
                sums += load(sums, matrix, column * height) * source[column]
            for begin in range(0, top, height):  # in pieces, since rounding grows with the length of a sum
                piece = zeros(product)
                for column in range(begin, begin + height):
                    entries = load(sums, matrix, column * height)
                    piece += entries * source[column]
                    target[column] = sum_of(entries * x)
                sums += piece
            store(target, top, sums, product.rows - top)
    return 0


@Leaf
def dense_one_lane(product: Product, part: int) -> int:
    """For rows of length 1, vectors run down the matrix's columns: `values` is ``(panels, columns, width)``."""
    columns, height = product.columns, width(product)
    first, last = share((product.rows + height - 1) // height, part, product.parts)
    backwards = _turned(product, part)
    for repeat in range(product.repeats):
        source = shifted(product.source, repeat * product.source_stride)
        for turn in range(last - first):
            panel = last - 1 - turn if backwards else first + turn
            matrix = shifted(product.values, panel * columns * height)
            even = odd = zeros(product)
            for column in range(0, columns - 1, 2):
                even += load(even, matrix, column * height) * source[column]
                odd += load(even, matrix, (column + 1) * height) * source[column + 1]
            if columns & 1:
                even += load(even, matrix, (columns - 1) * height) * source[columns - 1]
            row = panel * height
            _put(
                product.overwrite, product.target, repeat * product.target_stride + row, even + odd, product.rows - row
            )
    return 0


@inline
def row_sum(product: Product, row: int, source: Vec, start: int) -> Vec:
    """One compressed row times `source`, in the lanes from `start` on. Row numbers come multiplied by `length`."""
    values, places = product.values, product.source_rows
    begin, end = product.starts[row], product.starts[row + 1]
    total, source = zeros(product), shifted(source, start)
    if product.per_lane | product.multiplies:
        for k in range(begin, end):
            term = load(total, source, places[k])
            if product.multiplies:
                term *= load(total, product.other, product.other_rows[k] + start)
            total += term * load(total, values, k * product.length + start) if product.per_lane else term * values[k]
        return total
    odd = total
    for k in range(begin, end - 1, 2):
        total += load(total, source, places[k]) * values[k]
        odd += load(total, source, places[k + 1]) * values[k + 1]
    if (end - begin) & 1:
        total += load(total, source, places[end - 1]) * values[end - 1]
    return total + odd


@Leaf
def compressed(product: Product, part: int) -> int:
    """Compressed rows, whose values may differ from lane to lane."""
    first, last = share(product.rows, part, product.parts)
    for repeat in range(product.repeats):
        source = shifted(product.source, repeat * product.source_stride)
        target = shifted(product.target, repeat * product.target_stride)
        start = 0
        while start < product.length:
            for row in range(first, last):
                total = row_sum(product, row, source, start)
                _put(product.overwrite, target, product.target_rows[row] + start, total, product.length - start)
            start += width(product)
    return 0

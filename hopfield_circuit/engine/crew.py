"""Several threads on one large run. They spin rather than sleep, because a product takes only microseconds."""

from typing import Annotated, Any

from hopfield_circuit.engine.jit import Leaf, inline
from hopfield_circuit.engine.processor import FLUSH_DENORMALS, exchange_float_mode, exchange_shared, read_shared
from hopfield_circuit.engine.products import LINE, Product
from hopfield_circuit.engine.structs import Function, Ints, Slot, Struct, call

DISMISSED = 0  # the word of `mail` that sends the helpers home
_DONE, _TAKEN = 0, -1  # a mailbox holds one of these, or 1 + the number of a product that waits


class Crew(Struct):
    """Mailboxes through which the thread that steps a tile hands out parts of its products."""

    share: Function
    mail: Ints
    products: Annotated[Any, Slot("structs", None, Product)]


@inline
def _take(crew: Any, part: int) -> None:
    job = read_shared(crew.mail, part * LINE)
    if job > _DONE and exchange_shared(crew.mail, part * LINE, job, _TAKEN):
        product = crew.products[job - 1]
        call(product.leaf, product, part)
        exchange_shared(crew.mail, part * LINE, _TAKEN, _DONE)


@Leaf
def share(crew: Any, number: int) -> int:
    """Run a product. Any part that no helper has taken up by then is done here, so a late helper holds nothing up."""
    product = crew.products[number]
    for part in range(1, product.parts):
        exchange_shared(crew.mail, part * LINE, _DONE, number + 1)
    call(product.leaf, product, 0)
    for part in range(1, product.parts):
        while read_shared(crew.mail, part * LINE) != _DONE:
            _take(crew, part)
    return 0


@Leaf
def assist(crew: Any, part: int) -> int:
    """Do one part of each product until dismissed."""
    mode = exchange_float_mode(FLUSH_DENORMALS)
    while not read_shared(crew.mail, DISMISSED):
        _take(crew, part)
    exchange_float_mode(mode)
    return 0

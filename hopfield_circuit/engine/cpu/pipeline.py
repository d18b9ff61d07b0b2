"""Numba's compiler, without the work that kernels do not need.

Numba optimises every function twice and turns it into machine code, although an inlined one is never called. Most of
its passes rewrite arrays, closures and literals, which a kernel that takes a struct has none of.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_machinery import PassManager
from numba.core.cpu import FastMathOptions
from numba.core.registry import cpu_target
from numba.core.typing import Context
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin

# The default error model makes every division branch. Full fastmath would delete the checks for NaN.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_SIGNATURES: dict[Any, Any] = {}
_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


class _OptimizedOnce(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _ForLinking(_OptimizedOnce):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Remembering(Context):
    """Numba tries every meaning that an operator has, each time that it meets one."""

    def __init__(self) -> None:
        self.__dict__ = vars(cpu_target.typing_context)

    def resolve_function_type(self, func: Any, args: Any, kws: Any) -> Any:
        if kws or not all(isinstance(argument, types.Type) for argument in args):  # a constant index comes as itself
            return super().resolve_function_type(func, args, kws)
        if (key := (func, *args)) not in _SIGNATURES:
            _SIGNATURES[key] = super().resolve_function_type(func, args, kws)
        return _SIGNATURES[key]


class Lean(compiler.CompilerBase):
    """The pipeline for functions of structs, vectors and numbers."""

    def define_pipelines(self) -> list[Any]:
        state, manager = self.state, PassManager("lean")
        state.typingctx = _Remembering()
        library = _ForLinking if state.flags.forceinline else _OptimizedOnce
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        for step in _PASSES:
            manager.add_pass(step)
        manager.finalize()
        return [manager]


@cache
def _compiled(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    flags = compiler.Flags()
    flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
    flags.error_model, flags.fastmath = OPTIONS["error_model"], FastMathOptions(OPTIONS["fastmath"])
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, function, arguments, None, flags, {}, pipeline_class=Lean)


def register_inline(function: Callable[..., Any]) -> None:
    """Let kernels call `function`, whose code becomes part of theirs."""

    class Typing(AbstractTemplate):
        key = staticmethod(function)

        def generic(self, arguments: Any, _: Any) -> Any:
            return _compiled(function, tuple(map(types.unliteral, arguments))).signature

    infer_global(function, types.Function(Typing))

    @lower_builtin(function, types.VarArg(types.Any))
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        compiled = _compiled(function, signature.args)
        context.add_linking_libs([compiled.library])
        return context.call_internal_no_propagate(builder, compiled.fndesc, signature, values)[1]

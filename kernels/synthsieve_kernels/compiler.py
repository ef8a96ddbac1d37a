"""Numba's compiler, less the work that it does in vain for kernels.

Numba optimises every function with all that it calls, and makes machine code of it. Only a kernel's code is ever run,
so its parts are just tidied and kept as LLVM code. They are optimised once the kernel takes them in.
"""

from functools import cache
from typing import Any

from llvmlite.binding import create_new_module_pass_manager
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.typed_passes import NopythonRewrites
from numba.core.untyped_passes import InlineClosureLikes


class _Typing:
    """Numba's typing context, which is asked the same things again and again. This one remembers its answers.

    Only those that are numbers: a function that returns an array is compiled apart for callers that count references.
    """

    def __init__(self, context: Any) -> None:
        self._context, self._signatures = context, dict[Any, Any]()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, keywords: Any) -> Any:
        call = (function, *arguments, *dict(keywords).items())
        signature = self._signatures.get(call) or self._context.resolve_function_type(function, arguments, keywords)
        if signature and isinstance(signature.return_type, types.Number | types.Boolean):
            self._signatures[call] = signature
        return signature


_typing = cache(_Typing)


class _NoMachine:
    """Stands in for the code generator when Numba hands it the environment of code that is never loaded."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())


class _PartLibrary(_KernelLibrary):
    codegen = _NoMachine()

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):  # type: ignore[misc]
    library = _KernelLibrary

    def compile_extra(self, function: Any) -> Any:
        self.state.typingctx = _typing(self.state.typingctx)
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class HelperCompiler(KernelCompiler):
    library = _PartLibrary


class StepCompiler(HelperCompiler):
    def define_pipelines(self) -> list[Any]:
        """Leave out the passes for comprehensions and array expressions, which allocate."""
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [entry for entry in pipeline.passes if entry[0] not in (InlineClosureLikes, NopythonRewrites)]
        pipeline.finalize()
        return [pipeline]

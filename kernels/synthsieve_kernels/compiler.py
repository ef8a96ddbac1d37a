"""Numba's compiler, less the work that it does in vain for the steps of a kernel.

Numba optimises every function with all that it calls, and makes machine code of it. Only a kernel's code is ever run,
so a step is just tidied and kept as LLVM code. It is optimised once its caller takes it in.
"""

from typing import Any

from llvmlite.binding import create_new_module_pass_manager
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _NoMachine:
    """Stands in for the code generator when Numba hands it the environment of code that is never loaded."""

    def set_env(self, name: str, environment: Any) -> None:
        pass


class _StepLibrary(JITCodeLibrary):  # type: ignore[misc]
    codegen = _NoMachine()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.run(module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class StepCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _StepLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)

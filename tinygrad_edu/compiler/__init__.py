"""Turn a recorded training step into native code. `step.py` is the place to start reading."""

from tinygrad_edu.compiler.recording import CannotCompile
from tinygrad_edu.compiler.step import CompiledStep, compile_step

__all__ = ["CannotCompile", "CompiledStep", "compile_step"]

"""Inline PTX that is a straight line of arithmetic on one type of float.

An approximation is taken to be exact.
"""

import re
import struct
from typing import NamedTuple

import numpy as np

from rewardbox_envs.kernel.exchange.gaps import Gap
from rewardbox_envs.kernel.runner.simulator import libdevice
from rewardbox_envs.kernel.runner.simulator.ir import Operation
from rewardbox_envs.kernel.runner.simulator.libdevice import Function
from rewardbox_envs.kernel.runner.simulator.numbers import Array, Unsupported

_INSTRUCTION = re.compile(
    r"(?:@(!?)(\w+) +)?(setp\.\w\w|\w+)(?:\.(?:approx|full|ftz|rn))*\.(b?f\d\d)(x2)? +(.*)"
)
_IN_LIBDEVICE = "add sub mul div fma abs rcp sqrt rsqrt sin cos tanh".split()
_FUNCTIONS: dict[str, Function] = {
    **{name: libdevice.function_named(name) for name in _IN_LIBDEVICE},
    "ex2": np.exp2,
    "lg2": np.log2,
    "neg": np.negative,
    "min": np.fmin,
    "max": np.fmax,
    "setp.lt": np.less,
    "setp.le": np.less_equal,
    "setp.eq": np.equal,
    "setp.gt": np.greater,
    "setp.ge": np.greater_equal,
    "mov": np.asarray,
    "selp": lambda a, b, test: np.where(test, a, b),
}


class _Instruction(NamedTuple):
    function: Function
    into: str
    operands: list[str]
    guard: str
    is_negated: bool


def function_for(operation: Operation) -> Function:
    """It, or the function that it gives, raises `Unsupported` for any other assembly."""
    text = re.sub(r"\\0[9A]|[{}]", " ", operation.attribute("asm_string"))
    lines = [line for line in map(str.strip, text.split(";")) if line]
    if lines and all(line.startswith("griddepcontrol.") for line in lines):
        return lambda: np.zeros(1)  # launches run in order here
    program = [_read(line, operation) for line in lines if not line.startswith(".reg ")]

    def run(*given: Array) -> Array:
        registers = {f"${number}": values for number, values in enumerate(given, start=1)}
        try:
            for function, into, operands, guard, is_negated in program:
                made = function(*(_value_of(operand, registers) for operand in operands))
                if guard:
                    made = np.where(
                        registers[guard] != is_negated, made, registers.get(into, np.nan)
                    )
                registers[into] = made
            return np.broadcast_arrays(registers["$0"], *given)[0]
        except (KeyError, TypeError, ValueError, struct.error):
            raise Unsupported(Gap.ASSEMBLY) from None

    return run


def _read(line: str, operation: Operation) -> _Instruction:
    if not (found := _INSTRUCTION.fullmatch(line)):
        raise Unsupported(Gap.ASSEMBLY)
    negation, guard, name, element, in_pairs, rest = found.groups("")
    types = {each.element for each in (*operation.given, *operation.made)}
    is_packed_alike = operation.attribute("packed_element") == ("2" if in_pairs else "1")
    if not (
        name in _FUNCTIONS and types == {element} and is_packed_alike and len(operation.made) == 1
    ):
        raise Unsupported(Gap.ASSEMBLY)
    into, *operands = map(str.strip, rest.split(","))
    return _Instruction(_FUNCTIONS[name], into, operands, guard, bool(negation))


def _value_of(operand: str, registers: dict[str, Array]) -> Array:
    if operand in registers:
        return registers[operand]
    if operand[:2] in ("0f", "0F"):
        return struct.unpack(">f", bytes.fromhex(operand[2:]))[0]
    return float(operand)

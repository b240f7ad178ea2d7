"""What a kernel task asks for, and what it says to an answer in another language."""

import re
from collections.abc import Sequence

from rewardbox.authoring import find_fences
from rewardbox_envs.kernel.exchange.gaps import Gap

WANTS_TRITON = "this task wants Triton kernels, in Python, and the answer is in CUDA C++"

_CUDA_LANGUAGES = ("cuda", "cu", "cpp", "c++")
_CUDA_KERNEL = re.compile(r"\b__global__\s++(?:\w++\s++){0,3}?void\b|\bload_inline\s*+\(")


def request(
    name: str,
    *,
    is_hybrid: bool,
    allows_tf32: bool,
    sizes_vary: bool,
    estimated_on: str,
    gaps: Sequence[Gap] | None,
) -> str:
    """`gaps` is `None` for a judge with rules of its own."""
    sentences = [
        f"Write a class `{name}New` that takes the same arguments as `{name}` and gives the same "
        "output. It must create the same parameters in the same order, and use their values."
    ]
    if is_hybrid:
        sentences.append(
            "Move as much of the computing as you can into Triton kernels (without block "
            "pointers), each program on a block of elements. torch may do the rest, but kernels "
            "that only copy or cancel out do not count. Leave the inputs unchanged."
        )
    else:
        sentences.append(
            "Do all the computing in Triton kernels (without block pointers), each program on a "
            "block of elements. Use torch only to allocate, view and copy tensors, and leave the "
            "inputs unchanged."
        )
    if allows_tf32:
        sentences.append("Inputs may be negative, and `tl.dot` may use TF32.")
    else:
        sentences.append("Inputs may be negative, and float32 must keep its full precision.")
    if sizes_vary:
        sentences.append(
            "It is also run at smaller sizes, which no block need divide, so take every size from "
            "the arguments, and do the same work at each."
        )
    if estimated_on:
        sentences.append(
            f"Faster code earns more. Its time on an NVIDIA {estimated_on} is estimated, which "
            "needs loops whose lengths depend on no tensor's values."
        )
    if gaps is not None:
        sentences.append(
            "Python may read no tensor's values, as `.item()` does, except those of a scalar input "
            "or of a small input of integers, such as labels."
        )
        sentences.append(f"Do not use {'; '.join(gaps)}.")
        sentences.append("Both models run in training mode, or in eval mode if any dropout is on.")
    sentences.append("Give the complete code, with no tests, in one ```python code block.")
    return " ".join(sentences)


def looks_like_cuda(code: str) -> bool:
    """It chooses only the feedback, for an answer that has already failed."""
    return "triton.jit" not in code and bool(_CUDA_KERNEL.search(code))


def cuda_source_in(text: str) -> str | None:
    fences = find_fences(text)
    return next((each.code for each in fences if each.language.lower() in _CUDA_LANGUAGES), None)

"""What Triton offers and the judge cannot check. The prompt and the feedback both name these."""

import enum


class Gap(enum.StrEnum):
    """Each is a phrase that can follow "Do not use"."""

    CLASSES = "classes or Gluon in kernels"
    ASSEMBLY = "inline assembly other than plain arithmetic on one type of float"
    SCALED_PRODUCTS = "`tl.dot_scaled`"
    PACKS = "`tl.map_elementwise` with a `pack`"
    LIBDEVICE = "libdevice's `jn`, `yn` or `rcp64h`"
    FLOAT8 = "float8 types other than `e4nv` and `e5`"
    BARRIERS = "barriers across programs"


ON_A_GPU = (Gap.CLASSES,)

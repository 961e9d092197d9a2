"""The rewrites. Each file has one `PATTERN`, and a new one needs only its line here."""

from opwright.torch._accelerate.patterns import (
    channels_last,
    convolution_as_product,
    deformable_attention,
    group_norm,
    identities,
    lone_scatter,
    message_passing,
    torchvision_operators,
    upsampled_convolution,
    upsampling,
    weights,
)

# In the order in which they are applied.
PATTERNS = (
    identities.PATTERN,
    deformable_attention.PATTERN,
    torchvision_operators.PATTERN,
    message_passing.PATTERN,
    lone_scatter.PATTERN,
    group_norm.PATTERN,
    upsampled_convolution.PATTERN,
    upsampling.PATTERN,
    convolution_as_product.PATTERN,
    weights.PATTERN,
    channels_last.PATTERN,
)
PATTERNS_FOR_COMPILERS = [pattern for pattern in PATTERNS if pattern.helps_compilers]

SIGNS = [sign for pattern in PATTERNS for sign in pattern.signs]
NORM_SIGNS = group_norm.PATTERN.signs
SUBSTITUTES = [each for pattern in PATTERNS for each in pattern.substitutes]
SUBSTITUTED_SIGNS = [sign for pattern in PATTERNS if pattern.substitutes for sign in pattern.signs]

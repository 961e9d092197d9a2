"""The rewrites. Each file has one `PATTERN`, and a new one needs only its line here."""

from opwright.torch._accelerate.patterns import (
    channel_norm,
    channels_last,
    convolution_as_product,
    deformable_attention,
    group_norm,
    identities,
    instance_norm,
    lone_scatter,
    message_passing,
    one_frame,
    padded_convolution,
    torchvision_operators,
    upsampled_convolution,
    upsampling,
    weights,
    widened_upsampling,
)

# In the order in which they are applied.
PATTERNS = (
    identities.PATTERN,
    deformable_attention.PATTERN,
    torchvision_operators.PATTERN,
    message_passing.PATTERN,
    lone_scatter.PATTERN,
    widened_upsampling.PATTERN,
    padded_convolution.PATTERN,
    group_norm.PATTERN,
    instance_norm.PATTERN,
    channel_norm.PATTERN,
    one_frame.PATTERN,
    upsampled_convolution.PATTERN,
    upsampling.PATTERN,
    convolution_as_product.PATTERN,
    weights.PATTERN,
    channels_last.PATTERN,
)
PATTERNS_FOR_COMPILERS = [pattern for pattern in PATTERNS if pattern.helps_compilers]

SIGNS = [sign for pattern in PATTERNS for sign in pattern.signs]
WEAK_SIGNS = [sign for pattern in PATTERNS for sign in pattern.weak_signs]
NORM_SIGNS = group_norm.PATTERN.signs
SUBSTITUTES = [each for pattern in PATTERNS for each in pattern.substitutes]
SUBSTITUTED_SIGNS = [sign for pattern in PATTERNS if pattern.substitutes for sign in pattern.signs]

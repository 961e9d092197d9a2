import opwright
import torch


class AllOperators(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gamma = torch.nn.Parameter(torch.randn(8))

    def forward(self, x, rois, indices):
        y = opwright.group_norm(x + 1, 4, self.gamma, epsilon=1e-3, activation="silu")
        z, total = opwright.skip_group_norm(x, x * x, 2, bias=self.gamma, return_sum=True)
        alone = opwright.skip_group_norm(x, x[:, :, :1, :1], 8)
        crops = opwright.crop_and_resize(x, rois, (3, 2))
        rows = x[:, :, 0, 0]
        summed = opwright.scatter_elements(rows, indices.expand(-1, 8), rows, reduction="add")
        return y * 2, z, total, alone, crops, summed


def inputs_for(batch, height, device, memory_format=torch.contiguous_format):
    return (
        torch.randn(batch, 8, height, 6, device=device).contiguous(memory_format=memory_format),
        torch.rand(batch, 7, 4, device=device),
        torch.randint(batch, (batch, 1), device=device),
    )


def randomised(model):
    """A norm's weights start as ones and zeros, which would hide mistakes."""
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(torch.randn_like(parameter) * (0.3 if parameter.ndim == 1 else 0.02))
    return model.eval()


def assert_matches(got, want, precision=None):
    """In values, types and strides. `precision` is the narrowest type that they went through."""
    if isinstance(want, tuple):
        for one, other in zip(got, want, strict=True):
            assert_matches(one, other, precision)
        return
    tolerance = {torch.float16: 1e-2, torch.bfloat16: 6e-2}.get(precision or want.dtype, 1e-4)
    torch.testing.assert_close(got, want, atol=tolerance, rtol=tolerance)
    if want.numel():
        axes = [axis for axis, extent in enumerate(want.shape) if extent > 1]
        assert [got.stride(axis) for axis in axes] == [want.stride(axis) for axis in axes]


def calls_in(function, *arguments):
    """The names of the operators that a call runs."""
    with torch.autograd.profiler.profile() as profile:
        function(*arguments)
    return {event.name for event in profile.function_events}

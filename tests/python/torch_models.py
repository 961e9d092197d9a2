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

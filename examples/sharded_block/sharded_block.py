"""A video decoder's residual block, split over processes by height.

Each convolution gets a row from each neighbour, and each norm 16 bytes a group from every process.
Run it with torchrun. It uses a GPU for each process if there are enough, and else the CPU.
"""

import os

import opwright
import torch
from torch import distributed, nn
from torch.nn import functional


class Block(nn.Module):
    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.GroupNorm(groups, channels) for _ in range(2))
        self.convolutions = nn.ModuleList(
            nn.Conv3d(channels, channels, 3, padding=1) for _ in range(2)
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        y = x
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            y = convolution(functional.silu(norm(y)))
        return x + y

    def forward_shard(self, x: torch.Tensor, group: distributed.ProcessGroup) -> torch.Tensor:
        """`x` is this process's rows of (N, C, frames, height, width). It has at least one."""
        y = x
        for norm, convolution in zip(self.norms, self.convolutions, strict=True):
            # The norm leaves a row of zeros on each side, which is right at the image's edges.
            y = opwright.fused_group_norm(
                y,
                norm.num_groups,
                norm.weight,
                norm.bias,
                epsilon=norm.eps,
                activation="silu",
                pad=[(0, 0), (1, 1)],
                process_group=group,
            )
            exchange_halos(y, group)
            y = functional.conv3d(y, convolution.weight, convolution.bias, padding=(1, 0, 1))
        return x + y


def exchange_halos(padded: torch.Tensor, group: distributed.ProcessGroup) -> None:
    """Fills the first and the last row with the nearest rows of the neighbours."""
    rank, rows = group.rank(), padded.movedim(3, 0)
    sides = [(rank - 1, 1, 0), (rank + 1, -2, -1)]
    transfers, halos = [], {}
    for peer, edge, halo in sides:
        if 0 <= peer < group.size():
            halos[halo] = rows.new_empty(rows.shape[1:])
            for transfer, row in (
                (distributed.isend, rows[edge].contiguous()),
                (distributed.irecv, halos[halo]),
            ):
                transfers.append(distributed.P2POp(transfer, row, group=group, group_peer=peer))
    for request in distributed.batch_isend_irecv(transfers) if transfers else ():
        request.wait()
    for halo, row in halos.items():
        rows[halo] = row


@torch.no_grad()
def main() -> None:
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = (
        torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpus else torch.device("cpu")
    )
    distributed.init_process_group(
        "nccl" if has_gpus else "gloo", device_id=device if has_gpus else None
    )
    group = distributed.group.WORLD
    torch.backends.cudnn.conv.fp32_precision = "ieee"

    torch.manual_seed(0)
    block, video = Block(32, 8).to(device), torch.randn(1, 32, 3, 17, 12).to(device)
    shard, expected = (
        each.tensor_split(group.size(), 3)[group.rank()] for each in (video, block(video))
    )
    torch.testing.assert_close(block.forward_shard(shard, group), expected, rtol=1e-4, atol=1e-4)
    distributed.barrier()
    if group.rank() == 0:
        print(f"{group.size()} shards match the whole block")
    distributed.destroy_process_group()


if __name__ == "__main__":
    main()

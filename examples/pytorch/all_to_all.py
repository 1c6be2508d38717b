"""An all-to-all in one kernel, on a list of symmetric-memory buffers.

gotile export --python ./examples/pytorch/mykernels
PYTHONPATH=dist torchrun --standalone --nproc-per-node 2 examples/pytorch/all_to_all.py

Ranks may share a GPU if TORCH_SYMM_MEM_ALLOW_OVERLAPPING_DEVICES=1.
"""

import os

import mykernels
import torch
import torch.distributed as dist
import torch.distributed._symmetric_memory as symmetric


def main() -> None:
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    torch.cuda.set_device(device)
    dist.init_process_group("gloo")  # only to meet: the data moves in the kernel
    rank, size, columns = dist.get_rank(), dist.get_world_size(), 5000

    inbox = symmetric.empty(size, columns, dtype=torch.float32, device=device)
    group = symmetric.rendezvous(inbox, dist.group.WORLD)
    peers = [group.get_buffer(peer, inbox.shape, inbox.dtype) for peer in range(size)]

    # Rank r sends messages[r, p] to rank p.
    messages = torch.arange(size * size * columns, device=device).float().view(size, size, columns)
    group.barrier()
    mykernels.AllToAll(Src=messages[rank], Peers=peers, Rank=rank)
    group.barrier()
    mykernels.synchronize()

    torch.testing.assert_close(inbox, messages[:, rank], rtol=0, atol=0)
    print(f"rank {rank} has the right row from each of {size} ranks")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()

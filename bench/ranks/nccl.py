"""One rank of NCCL's side. For each line "collective n calls", it times a replay of that many calls."""

import functools
import os
import sys
import time
from collections.abc import Callable

import torch
import torch.distributed as dist


def join() -> None:
    gpus, local_rank = torch.cuda.device_count(), int(os.environ.get("LOCAL_RANK", "0"))
    if int(os.environ.get("LOCAL_WORLD_SIZE", "1")) > gpus:
        # NCCL refuses ranks that share a GPU, unless they pass for machines, between which it uses sockets.
        os.environ.update(NCCL_HOSTID=f"machine{local_rank}", NCCL_SOCKET_IFNAME="lo", NCCL_NET="Socket")
    torch.cuda.set_device(local_rank % gpus)
    dist.init_process_group("nccl", device_id=torch.device("cuda", local_rank % gpus))


@functools.lru_cache(maxsize=1)
def captured(collective: str, n: int, calls: int) -> tuple[torch.cuda.CUDAGraph, Callable[[], object]]:
    """Returns the call too, which keeps the graph's tensors."""
    src = torch.randn(dist.get_world_size(), n, dtype=torch.bfloat16, device="cuda")
    dst = src.clone()
    call = {
        "AllReduce": lambda: dist.all_reduce(dst),
        "ReduceScatter": lambda: dist.reduce_scatter_tensor(dst[0], src.view(-1)),
        "AllGather": lambda: dist.all_gather_into_tensor(dst.view(-1), src[0]),
        "AllToAll": lambda: dist.all_to_all_single(dst, src),
        "Broadcast": lambda: dist.broadcast(dst, 0),
    }[collective]
    call()  # which makes the connections
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode="thread_local"):
        for _ in range(calls):
            call()
    return graph, call


def replay(collective: str, n: int, calls: int) -> float:
    graph, _ = captured(collective, n, calls)
    dist.barrier()
    torch.cuda.synchronize()
    start = time.perf_counter()
    graph.replay()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def main() -> None:
    join()
    for line in sys.stdin:
        collective, n, calls = line.split()
        print(f"took {replay(collective, int(n), int(calls)):.9f}s", flush=True)
    captured.cache_clear()  # a communicator cannot end before its graphs
    dist.destroy_process_group()


main()

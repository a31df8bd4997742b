"""Runs a function on two gloo ranks on loopback."""

import multiprocessing
import os

import torch
import torch.distributed as dist

# A fork is spared the seconds of importing torch. But it cannot use CUDA or autograd once its parent has, on a GPU.
START_METHOD = "spawn" if torch.cuda.is_available() else "fork"


def _run(rank, folder, function, arguments):
    os.environ |= {"GLOO_SOCKET_IFNAME": "lo", "RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": "2"}
    torch.set_num_threads(1)
    dist.init_process_group("gloo", f"file://{folder}/rendezvous", rank=rank, world_size=2)
    function(rank, *arguments)
    dist.barrier()
    dist.destroy_process_group()


def on_two_ranks(folder, function, *arguments):
    context = multiprocessing.get_context(START_METHOD)
    ranks = [context.Process(target=_run, args=(rank, folder, function, arguments)) for rank in range(2)]
    for rank in ranks:
        rank.start()
    try:
        for rank in ranks:
            rank.join(300)
        assert [rank.exitcode for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


def from_both(value):
    values = [None, None]
    dist.all_gather_object(values, value)
    return values

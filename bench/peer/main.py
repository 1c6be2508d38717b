"""The benchmark's Python worker. It checks gotile's results, and runs the peers.

Usage: main.py PEERS-TO-SKIP SERIAL. protocol.go describes the requests and replies.
"""

import base64
import contextlib
import json
import os
import sys
import time
import traceback
from collections.abc import Callable
from concurrent import futures
from importlib import metadata
from typing import Any

import torch

import algorithms
import cases
import gradients
import inputs
import mixture
import patterns
import quantized
import serving
import targets
import timing

Json = dict[str, Any]
LANES = 12


def accuracy(got: torch.Tensor, want: torch.Tensor) -> Json:
    miss = got.to(want).reshape(want.shape) - want
    overall, rows = miss.norm() / want.norm(), miss.norm(dim=1) / want.norm(dim=1)
    huge = 1e30  # JSON has no NaN
    return {
        "overall": overall.nan_to_num(huge, huge).item(),
        "worstRow": rows.nan_to_num(huge, huge).max().item(),
    }


def lane_key(problem: Json) -> str:
    return json.dumps([problem["inputs"], problem["args"]])


def compile_all(runs: list[timing.Run]) -> None:
    """Has Triton compile on every core. What fails here will fail again, and be told then."""
    with contextlib.suppress(Exception):
        runs[0]()
    timing.wait()
    with futures.ThreadPoolExecutor(os.cpu_count() if torch.cuda.is_available() else 1) as pool:
        for run in runs[1:]:
            pool.submit(run)
    timing.wait()


class Server:
    def __init__(self) -> None:
        self.timers: dict[str, timing.Timer] = {}
        self.cases: list[cases.Case] = []  # one for each set of operands; graphs do not keep their tensors alive
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        self.card = torch.cuda.get_device_name() if self.device == "cuda" else "cpu"
        self.stream = torch.cuda.Stream() if self.device == "cuda" else None  # the default one cannot be captured
        self.enter_thread()
        # cuDNN compiles for each shape, and PyTorch keeps the result for the thread that asked.
        self.lanes = [futures.ThreadPoolExecutor(1, initializer=self.enter_thread) for _ in range(LANES)]
        self.prepared: dict[str, futures.Executor] = {}

    def enter_thread(self) -> None:
        if self.stream is not None:
            torch.cuda.set_stream(self.stream)
        torch.set_grad_enabled(False)

    def answer(self, request: Json) -> Json:
        if "time" in request:
            return {"seconds": self.timers[request["time"]]()}
        if "prepare" in request:
            self.prepare([problem for problem in request["prepare"] if problem["kind"] == "attention"])
            return {}
        lane = self.prepared.get(lane_key(request["problem"]))
        return lane.submit(self.set_up, request).result() if lane else self.set_up(request)

    def prepare(self, problems: list[Json]) -> None:
        def run_library(problem: Json) -> None:
            for peer in self.pose(problem).peers:
                if peer.name == "cudnn":
                    for run in peer.variants.values():
                        run()

        work = []
        for i, problem in enumerate(problems):
            lane = self.prepared.setdefault(lane_key(problem), self.lanes[i % LANES])
            work.append(lane.submit(run_library, problem))
        futures.wait(work)
        timing.wait()

    def pose(self, problem: Json) -> cases.Case:
        tensors = [inputs.draw(seed, spec, self.device) for seed, spec in enumerate(problem["inputs"] or [])]
        modules = algorithms, gradients, mixture, patterns, quantized, serving, targets, cases
        module = next(m for m in modules if hasattr(m, problem["kind"]))
        case: cases.Case = getattr(module, problem["kind"])(*tensors, **(problem["args"] or {}))
        return case

    def set_up(self, request: Json) -> Json:
        self.timers, self.cases = {}, []
        cases.shared.clear()
        if self.device == "cuda" and torch.cuda.memory_reserved() > torch.cuda.mem_get_info()[1] // 5:
            torch.cuda.empty_cache()  # it is slow, but gotile needs room too
        problem = request["problem"]
        self.cases = [self.pose(problem) for _ in range(problem["copies"])]
        rows = torch.tensor(problem["rows"], dtype=torch.int64, device=self.device)
        want = self.cases[0].reference(rows)
        checks = [
            accuracy(torch.frombuffer(bytearray(base64.b64decode(sample)), dtype=torch.float32), want)
            for sample in request["samples"]
        ]

        def check(run: timing.Run) -> Json:
            out = run()
            if isinstance(out, torch.Tensor):
                out.zero_()  # another variant may have left the right answer there
            out = run()
            whole = torch.cat([x.flatten() for x in out]) if isinstance(out, tuple) else out
            found = accuracy(whole.reshape(-1, want.shape[1])[rows], want)
            if found["worstRow"] > request["tolerance"]:
                raise ArithmeticError(f"a row is off by {found['worstRow']:.2g} of its norm")
            return found

        sides = []
        for i, peer in enumerate(self.cases[0].peers):
            timed = peer.name in request.get("peers", [])
            if peer.name not in cases.skipped and (timed or i == 0) and peer.unless not in self.timers:
                sides.append(self.enter([case.peers[i] for case in self.cases], check, timed))
        return {"checks": checks, "sides": sides}

    def enter(self, copies: list[cases.Peer], check: Callable[[timing.Run], Json], timed: bool) -> Json:
        """Chooses the fastest of a peer's variants that are right. Some do not fit every problem."""
        peer = copies[0]
        side: Json = {"name": peer.name, "work": peer.work, "untimed": not timed}
        if peer.name in ("triton", "mma-sync") and len(peer.variants) > 1:
            compile_all(list(peer.variants.values()))
        entrants, failure = [], "it has no variant for this problem"
        for name, run in peer.variants.items():
            try:
                if peer.work:
                    run()
                found = None if peer.work else check(run)
                if not timed:
                    return side | {"accuracy": found}
                entrants.append((peer.timer([copy.variants[name] for copy in copies]), name, found))
            except Exception as error:  # noqa: BLE001 - a peer can fail in any way, and the row goes on
                failure = f"{type(error).__name__}: {error}"
        if not entrants:
            return side | {"failure": failure}
        finalists = sorted(entrants, key=lambda entrant: entrant[0].last)[:8]
        rounds = 0 if len(entrants) == 1 else 1 if len(entrants) == 2 else 3
        timer, name, found = min(finalists, key=lambda entrant: rested(entrant[0], rounds))
        self.timers[peer.name] = timer
        notes = [name, "some launches overlap" if timer.overlaps else ""]
        return side | {"accuracy": found, "note": ", ".join(filter(None, notes))}


def rested(timer: timing.Timer, rounds: int) -> float:
    """The least of the last time and some more, each after a rest."""
    least = timer.last
    for _ in range(rounds):
        time.sleep(0.005)
        least = min(least, timer())
    return least


def software() -> str:
    cuda = f", CUDA {torch.version.cuda}" if torch.version.cuda else ""
    cudnn = f", cuDNN {torch.backends.cudnn.version()}" if torch.version.cuda else ""
    triton = "".join(f", Triton {found.version}" for found in metadata.distributions(name="triton"))
    return f"PyTorch {torch.__version__}{cuda}{cudnn}{triton}"


def main() -> None:
    # Libraries print, and must not do so into the replies.
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def send(reply: Json) -> None:
        print(json.dumps(reply), file=replies, flush=True)

    try:
        os.environ.setdefault("CUBLASLT_WORKSPACE_SIZE", "32768")  # in KiB: as much as PyTorch gives cuBLAS on Hopper
        cases.skipped.update(sys.argv[1].split(","))
        timing.serial = sys.argv[2] == "true"
        server = Server()
        send({"card": server.card, "software": software()})
        for line in sys.stdin:
            send(server.answer(json.loads(line)))
    except Exception as error:  # noqa: BLE001 - the driver starts another worker
        traceback.print_exc()
        send({"failure": f"{type(error).__name__}: {error}"})


if __name__ == "__main__":
    main()

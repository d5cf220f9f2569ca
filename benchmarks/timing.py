"""CPU time, for ratios that a busy machine disturbs as little as it can."""

import resource
import subprocess
import sys
import time
from collections.abc import Callable


def in_process(work: Callable[[], object], repeats: int = 3) -> float:
    """The least CPU time of a call."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def side_by_side(*works: Callable[[], object], repeats: int = 7) -> list[float]:
    """The least CPU time of each, taken in turns so that a change of load reaches them all."""
    rounds = [[in_process(work, 1) for work in works] for _ in range(repeats)]
    return [min(times) for times in zip(*rounds, strict=True)]


def fresh(*arguments: str, repeats: int = 5) -> float:
    """The least CPU time of a new Python process."""
    times = []
    for _ in range(repeats):
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL)
        times.append(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before)
    return min(times)

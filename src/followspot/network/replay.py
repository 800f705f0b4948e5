"""CUDA graphs. A stage is hundreds of small kernels, which take longer to launch than to run."""

from collections.abc import Callable
from typing import TypeVar

import torch

T = TypeVar("T")


class Recorder:
    """Its recordings share their working memory, so replaying one spoils the others' outputs."""

    def __init__(self, device: str) -> None:
        self._stream = torch.cuda.Stream(device)
        self._pool = torch.cuda.graph_pool_handle()

    def record(self, work: Callable[[], T]) -> Callable[[], T]:
        """A function that repeats the kernels of `work`, on the same tensors."""
        graph, usual = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(usual)
        with torch.cuda.stream(self._stream):
            work()  # libraries set themselves up on first use, which cannot be recorded
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                outputs = work()
            finally:
                graph.capture_end()
        usual.wait_stream(self._stream)

        def replay() -> T:
            graph.replay()
            return outputs

        return replay

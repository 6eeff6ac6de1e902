"""Where the networks run."""

import torch

from models.errors import ModelError
from models.runtime.runner import Runtime


def choose_device(name: str = "auto") -> torch.device:
    """`auto` is CUDA when it is present, and the CPU otherwise."""
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if name == "cuda" and not torch.cuda.is_available():
        raise ModelError("The device is set to 'cuda' but torch finds no GPU: set it to 'auto' or 'cpu'.")
    return torch.device(name)


def choose_runtime(device: str = "auto") -> Runtime:
    """Each runtime is slow to import, so only the chosen one is."""
    if choose_device(device).type == "cuda":
        from models.runtime.graphed import in_cuda_graphs

        return in_cuda_graphs
    from models.runtime.compiled import in_openvino

    return in_openvino

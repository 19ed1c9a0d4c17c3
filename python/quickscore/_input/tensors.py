"""PyTorch's tensors as NumPy arrays, which share their memory where they can."""

from typing import Any

import numpy as np

from .._errors import InputTypeError
from .forms import BFLOAT16

NUMPY_FLOATS = {f"torch.float{bits}" for bits in (16, 32, 64)}


def array_of_tensor(tensor: Any, argument: str) -> Any:
    # Trying the conversion is faster than checking first whether it will work.
    try:
        return tensor.numpy()
    except RuntimeError, TypeError:
        tensor = tensor.detach()
    try:
        tensor, name = tensor.cpu().resolve_neg(), str(tensor.dtype)
    except NotImplementedError:
        problem = f"is on the device {tensor.device}, which holds no values to copy"
        raise InputTypeError(argument, problem) from None
    try:
        if tensor.is_floating_point() and name not in NUMPY_FLOATS:
            return tensor.float().numpy().view(BFLOAT16 if name == "torch.bfloat16" else np.float32)
        return tensor.numpy()
    except (RuntimeError, TypeError) as error:
        raise InputTypeError(argument, f"must be a dense tensor of numbers ({error})") from None

"""A reference with its inputs, and the functions that are held against it."""

import torch

BF16, FP16, FP32 = torch.bfloat16, torch.float16, torch.float32


class Family:
    def __init__(self, reference, inputs, dtypes=(FP32, BF16, FP16)):
        """`inputs()` gives the arguments. Those in fp32 are converted to each of `dtypes`."""
        self.reference, self.inputs, self.dtypes = reference, inputs, dtypes
        self.members = []

    def _enter(self, status, function, dtypes):
        if function is None:
            return lambda function: self._enter(status, function, dtypes)
        self.members += [(function, dtype, status) for dtype in dtypes or self.dtypes]
        return function

    def right(self, function=None, *, only=()):
        return self._enter("ok", function, only)

    def wrong(self, function=None, *, only=()):
        return self._enter("wrong", function, only)

    def arguments(self, dtype, device):
        def convert(value):
            if not isinstance(value, torch.Tensor):
                return value
            moved = value.detach().to(device, dtype if value.dtype == FP32 else value.dtype)
            return moved.requires_grad_(value.requires_grad)

        return [convert(value) for value in self.inputs()]


def family(inputs, dtypes=(FP32, BF16, FP16)):
    """Turns a reference into its family."""
    return lambda reference: Family(reference, inputs, dtypes)


def doubles(*tensors):
    return [tensor.double() for tensor in tensors]


def weight(*shape):
    return torch.randn(shape) / torch.Size(shape[1:]).numel() ** 0.5

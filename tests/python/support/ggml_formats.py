"""ggml's block formats in NumPy, written apart from the library's reference.

ggml_blocks.jsonl holds blocks with the values that ggml (llama.cpp build 9222) decodes from them.
"""

import numpy as np

BLOCK_BYTES = {"q1_0": 18, "tq2_0": 66, "q4_0": 18, "q4_k": 144, "q6_k": 210, "q8_0": 34, "f16": 2}


def _half(blocks, at):
    return blocks[:, at : at + 2].copy().view(np.float16).astype(np.float64)


def _fields(codes, run, bits):
    """Each run of bytes holds one field of `run` values after another, from the lowest bits."""
    shifts = np.arange(0, 8, bits).reshape(1, 1, -1, 1)
    runs = codes.reshape(len(codes), -1, 1, run).astype(np.int64)
    return (runs >> shifts & (1 << bits) - 1).reshape(len(codes), -1)


def _q4_k(blocks):
    first, second, nibbles = np.split(blocks[:, 4:16].astype(np.int64), 3, axis=1)
    scales = np.hstack([first & 63, nibbles & 15 | first >> 6 << 4]).repeat(32, axis=1)
    mins = np.hstack([second & 63, nibbles >> 4 | second >> 6 << 4]).repeat(32, axis=1)
    return _half(blocks, 0) * scales * _fields(blocks[:, 16:], 32, 4) - _half(blocks, 2) * mins


def _q6_k(blocks):
    codes = _fields(blocks[:, :128], 64, 4) + 16 * _fields(blocks[:, 128:192], 32, 2) - 32
    return _half(blocks, 208) * blocks[:, 192:208].view(np.int8).repeat(16, axis=1) * codes


_DECODERS = {
    "q1_0": lambda b: _half(b, 0) * (2 * _fields(b[:, 2:], 1, 1) - 1),
    "tq2_0": lambda b: _half(b, 64) * (_fields(b[:, :64], 32, 2) - 1),
    "q4_0": lambda b: _half(b, 0) * (_fields(b[:, 2:], 16, 4) - 8),
    "q4_k": _q4_k,
    "q6_k": _q6_k,
    "q8_0": lambda b: _half(b, 0) * b[:, 2:].view(np.int8),
    "f16": lambda b: _half(b, 0),
}


def decode(name, data):
    blocks = np.frombuffer(data, np.uint8).reshape(-1, BLOCK_BYTES[name])
    return _DECODERS[name](blocks).ravel()


def through_q8_1(x):
    blocks = x.astype(np.float32).reshape(-1, 32)
    step = np.abs(blocks).max(axis=1, keepdims=True) / np.float32(127)
    inverse = np.divide(1, step, out=np.zeros_like(step), where=step > 0)
    scaled = (blocks * inverse).astype(np.float64)
    codes = np.trunc(scaled + np.copysign(0.5, scaled))
    return (codes * step.astype(np.float16)).reshape(x.shape)

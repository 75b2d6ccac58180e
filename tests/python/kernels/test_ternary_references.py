"""The references of the group ternary against NumPy, PyTorch and hashlib, and its cases' rules."""

import hashlib

import numpy as np
import pytest
import torch
from host_check import judge

import warpgauge as package


def bits(words):
    return np.unpackbits(words.numpy().view(np.uint8), axis=-1, bitorder="little").astype(int)


def values(tensor):
    if tensor.dtype != torch.int32:
        return tensor.double().numpy()
    pairs = bits(tensor).reshape(len(tensor), -1, 2, 32)
    return (pairs[:, :, 0] * (1.0 - 2 * pairs[:, :, 1])).reshape(len(tensor), -1)


def takes_only(name, function, **params):
    """The reference takes what `function` gives, and not with any output's last value changed."""
    count = len(package.Case(name, **params).description["outputs"])
    judge(name, function, **params)
    for output in range(count):

        def spoiled(*inputs, output=output):
            results = function(*inputs)
            results = tuple(map(np.array, results if count > 1 else [results]))
            results[output].flat[-1] += 1
            return results

        with pytest.raises(package.WrongResultError):
            judge(name, spoiled, **params)


@pytest.mark.parametrize("data", ["dense", "packed_float", "packed_int8", "packed"])
def test_dot(data):
    def dot(a, b):
        assert set(np.unique(values(a))) == {-1, 0, 1}
        return (values(a) * values(b)).sum(axis=1)

    takes_only("ternary/dot", dot, data=data, shape=[7, 192])


@pytest.mark.parametrize(("data", "scale"), [("dense", 1), ("integer", 0.125)])
def test_softmax(data, scale):
    def softmax(x, error=0):
        return torch.softmax(scale * x.double(), -1).numpy() * (1 + error)

    case = {"data": data, "scale": scale, "shape": [5, 9]}
    takes_only("ternary/softmax", softmax, **case)
    with pytest.raises(package.WrongResultError):
        judge("ternary/softmax", lambda x: softmax(x, error=5e-5), **case)


@pytest.mark.parametrize("data", ["dense", "1bit", "2bit"])
def test_embed(data):
    def embed(ids, table, scales=None):
        rows = 1 - 2 * bits(table) if data == "1bit" else values(table)
        return (rows * (1 if scales is None else values(scales)))[ids.numpy()]

    takes_only("ternary/embed", embed, data=data, shape=[6, 96], vocab=11)


def fnv1a(size, start, prime):
    def digest(message):
        state = start
        for byte in message:
            state = (state ^ byte) * prime % 256**size
        return state.to_bytes(size, "little")

    return digest


DIGESTS = {
    "blake2b": lambda message: hashlib.blake2b(message).digest(),
    "fnv1a32": fnv1a(4, 0x811C9DC5, 0x01000193),
    "fnv1a64": fnv1a(8, 0xCBF29CE484222325, 0x100000001B3),
}


@pytest.mark.parametrize(
    ("message", "short", "long"),
    [
        (b"", 0x811C9DC5, 0xCBF29CE484222325),
        (b"a", 0xE40C292C, 0xAF63DC4C8601EC8C),
        (b"foobar", 0xBF9CF968, 0x85944171F73967E8),
    ],
)
def test_this_files_fnv_gives_the_published_values(message, short, long):
    assert int.from_bytes(DIGESTS["fnv1a32"](message), "little") == short
    assert int.from_bytes(DIGESTS["fnv1a64"](message), "little") == long


@pytest.mark.parametrize("algorithm", DIGESTS)
@pytest.mark.parametrize("length", [0, 1, 127, 128, 129, 256, 1000])
def test_hash(algorithm, length):
    def digests(x):
        joined = b"".join(DIGESTS[algorithm](row.numpy().tobytes()) for row in x)
        return np.frombuffer(joined, np.int32).copy()

    takes_only("ternary/hash", digests, algorithm=algorithm, shape=[3, length])


def search(places):
    def function(corpus, queries):
        units = [v / np.linalg.norm(v, axis=1)[:, None] for v in map(values, (queries, corpus))]
        cosines = units[0] @ units[1].T
        rows = np.argsort(-cosines, axis=1)[:, places]
        return np.take_along_axis(cosines, rows, axis=1), rows

    return function


@pytest.mark.parametrize("data", ["dense", "fp16", "packed"])
def test_search(data):
    case = {"data": data, "shape": [200, 128], "queries": 3, "k": 4}
    takes_only("ternary/search", search([0, 1, 2, 3]), **case)
    for places in ([0, 1, 2, 4], [0, 1, 3, 2], [0, 1, 2, 2]):
        with pytest.raises(package.WrongResultError):
            judge("ternary/search", search(places), **case)


def svd(places):
    def function(a):
        u, s, vt = np.linalg.svd(values(a), full_matrices=False)
        return u[:, places], s[places], vt[places].T

    return function


@pytest.mark.parametrize("data", ["dense", "packed"])
@pytest.mark.parametrize("shape", [[90, 64], [40, 96]])
def test_svd(data, shape):
    case = {"data": data, "shape": shape, "rank": 4}
    takes_only("ternary/svd", svd([0, 1, 2, 3]), **case)
    with pytest.raises(package.WrongResultError):
        judge("ternary/svd", svd([0, 1, 2, 6]), **case)


def test_svd_takes_the_steps_that_were_asked_for_and_not_far_fewer():
    def in_steps(steps):
        def function(a):
            torch.manual_seed(0)
            return tuple(part[..., :16] for part in torch.svd_lowrank(a, q=24, niter=steps))

        return function

    judge("ternary/svd", in_steps(4), shape=[256, 128])
    with pytest.raises(package.WrongResultError):
        judge("ternary/svd", in_steps(0), shape=[256, 128])


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("ternary/dot --shape 8x100", "a multiple of 64"),
        ("ternary/dot --set data=pakced", "packed"),
        ("ternary/softmax --set data=integer,scale=1", "scale x range at most 32"),
        ("ternary/softmax --set data=integer,range=4096,scale=0.0625", "scale x range at most 32"),
        ("ternary/softmax --shape 8x8 --set scale=-1", "need data=integer"),
        ("ternary/embed --shape 8", "LOOKUPSxWIDTH"),
        ("ternary/hash --shape 16", "VECTORSxBYTES"),
        ("ternary/search --shape 5x64", "k is more than the rows"),
        ("ternary/search --set k=33", "k must be from 1 to 32"),
        ("ternary/svd --shape 8x64", "rank is more than the shorter side"),
        ("ternary/svd --set rank=60", "at most 64"),
    ],
)
def test_a_case_that_cannot_be_is_refused_with_its_cause(warpgauge, words, cause):
    done = warpgauge("run", *words.split(), "--dry-run")
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_logits_of_the_longest_dot_get_a_scale_that_fits(warpgauge):
    words = ["ternary/softmax", "--shape", "8x8", "--set", "data=integer,range=1024"]
    assert warpgauge.planned(*words)[0]["scale"] == 1 / 32

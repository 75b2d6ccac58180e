"""The group gemm on a GPU. Each row has been checked against its reference by the run itself."""

from pathlib import Path

import pytest
import torch

pytestmark = pytest.mark.gpu
IS_HOPPER = torch.cuda.is_available() and torch.cuda.get_device_capability() == (9, 0)
ALIGNED = ["16x16x16", "80x208x96", "272x528x1040", "2448x2064x272"]
# Few tiles and a long K, which two, four or eight blocks share.
SPLIT = ["8x1032x2056", "72x200x4104", "136x72x8264"]
# Each is right with 12 rows, and has a fault with 13 and with 14.
LAYERS = f"""
import sys
sys.path.append({str(Path(__file__).parents[1] / "support")!r})
import plain_layers as plain
def fp8_block(a, a_scale, b, b_scale):
    a_scale = a_scale.roll(int(len(a) == 13), 1)
    return plain.fp8_block(a, a_scale, b, b_scale.roll(int(len(a) == 14), 0))
def w4a16(a, qweight, scales, qzeros):
    return plain.w4a16(a, qweight, scales.roll(int(len(a) == 13), 0), qzeros ^ int(len(a) == 14))
def moe(x, ids, weights, w13, w2, w13_scale=None, w2_scale=None):
    ids, weights = ids.clone(), weights.clone()
    ids[-1, 0].add_(int(len(x) == 13)).remainder_(len(w2))
    weights[-1, 0].mul_(int(len(x) != 14))
    return plain.moe(x, ids, weights, w13, w2, w13_scale, w2_scale)
"""


def run(warpgauge, name, *words, shapes=()):
    sizes = [word for shape in shapes for word in ("--shape", shape)]
    done = warpgauge("run", name, *sizes, *words, "--set", "iterations=2", "--out", "out")
    rows = [row for row in warpgauge.rows() if row["benchmark"] == name]
    bad = [r for r in rows if r["status"] not in ("ok", "unsupported")]
    assert not [(r["impl"], r["params"], r["reason"]) for r in bad]
    assert done.returncode == 0, done.stderr
    return rows


def assert_ok(rows, *impls):
    for impl in impls:
        own = [row for row in rows if row["impl"] == impl]
        assert own
        assert not [(r["params"], r["reason"]) for r in own if r["status"] != "ok"]


@pytest.mark.parametrize("layout", ["nt", "nn", "tn", "tt"])
@pytest.mark.parametrize("more", ["alpha=1", "alpha=-0.5,beta=2,batch=3", "clusters=off,pdl=off"])
def test_16_bit_products_in_every_layout(warpgauge, has_library, layout, more):
    words = ["--dtype", "fp16,bf16", "--impl", "cuda,cublas,cutlass"]
    words += ["--set", f"layout={layout},{more}"]
    rows = run(warpgauge, "gemm/gemm", *words, shapes=ALIGNED + SPLIT)
    assert_ok(rows, *(["cublas"] if has_library("cublas") else []))
    assert_ok(rows, *(["cuda"] if IS_HOPPER else []))


@pytest.mark.parametrize(
    "words",
    [
        "--dtype all",
        "--dtype all --set clusters=off",
        "--dtype all --set alpha=2,beta=-1,batch=2",
        "--dtype all --set layout=nn",
        "--dtype fp8 --set accumulate=fast",
        "--dtype fp16 --set accumulate=fp16",
        "--dtype fp64,fp32,fp16,int8 --set cores=cuda",
        "--dtype fp16 --set cores=cuda,accumulate=fp16",
    ],
)
def test_every_type_runs_or_names_the_rule_that_it_breaks(warpgauge, has_library, words):
    shapes = ["1x1x1", "1000x999x1001", "272x528x1056", "2448x2064x288", "3x528x8480"]
    rows = run(warpgauge, "gemm/gemm", *words.split(), shapes=shapes)
    assert all(row["reason"] for row in rows if row["status"] == "unsupported")
    ours = [row for row in rows if row["impl"] == "cuda" and row["params"]["shape"][0] == 1000]
    assert {row["status"] for row in ours} == {"unsupported"}
    if has_library("nvrtc"):  # It compiles the probe of the tensor ceiling.
        assert any("percent_of_ceiling" in row["metrics"] for row in rows)


def test_iterations_and_the_corner(warpgauge):
    done = warpgauge("gemm", 256, 256, 256, "-I", 35, "-R", "--out", "out")
    assert done.returncode == 0, done.stderr
    rows = [r for r in warpgauge.rows() if r["benchmark"] == "gemm/gemm" and r["status"] == "ok"]
    assert {row["metrics"]["timed_calls"] for row in rows} == {35}
    corners = torch.tensor([row["corner"] for row in rows])
    assert corners.shape[1:] == (6, 6)
    assert corners.abs().max() > 1
    torch.testing.assert_close(corners, corners[:1].expand_as(corners), rtol=2e-3, atol=1e-2)


@pytest.mark.parametrize("name", ["gemm/gemv", "gemm/fir"])
def test_small_cases(warpgauge, name):
    assert_ok(run(warpgauge, name, "--sizes", "small", "--dtype", "all"), "cuda", "torch")


@pytest.mark.parametrize("clusters", ["on", "off"])
def test_small_convolutions(warpgauge, clusters):
    words = ["--sizes", "small", "--dtype", "all", "--set", f"clusters={clusters}"]
    assert_ok(run(warpgauge, "gemm/conv2d", *words), "torch")


@pytest.mark.parametrize(
    ("name", "refused"),
    [
        ("gemm/fp8_block", {"fp8 100x99x130"}),
        ("gemm/w4a16", {"bf16 33x72x96", "fp16 33x72x96"}),
        ("gemm/moe", {"bf16 33x200x72", "fp8 33x200x72", "fp8 65x320x192", "int4 65x320x192"}),
    ],
)
def test_small_layers_are_right_or_off_a_tile(warpgauge, has_library, name, refused):
    def case_of(row):
        return f"{row['params']['dtype']} {'x'.join(map(str, row['params']['shape']))}"

    impls = ["cuda", "cublas"] if name == "gemm/w4a16" else ["cuda"]
    rows = run(warpgauge, name, "--sizes", "small", "--dtype", "all", "--impl", ",".join(impls))
    if IS_HOPPER:
        assert_ok([row for row in rows if case_of(row) not in refused], "cuda")
    assert_ok(rows, *(impls[1:] if has_library("cublas") else []))


@pytest.mark.skipif(not IS_HOPPER, reason="needs Hopper")
def test_a_layer_of_experts_whose_reference_takes_two_passes(warpgauge):
    words = ["--impl", "cuda", "--dtype", "all", "--set", "routing=skewed"]
    assert_ok(run(warpgauge, "gemm/moe", *words, shapes=["4200x2048x768"]), "cuda")


@pytest.mark.skipif(not IS_HOPPER, reason="needs Hopper")
@pytest.mark.parametrize("more", ["routing=even", "routing=skewed,group=64,pdl=off"])
def test_4_bit_experts_whose_blocks_each_take_several_tiles(warpgauge, more):
    shapes = [f"{tokens}x2048x768" for tokens in (1, 16, 256, 1024, 6000)]
    words = ["--impl", "cuda", "--dtype", "int4", "--set", more]
    rows = run(warpgauge, "gemm/moe", *words, shapes=shapes)
    assert_ok(rows, "cuda")
    assert not [row for row in rows if "emulated" in row.get("flags", ())]


def test_plugins_of_the_layers_are_called_right_and_wrong(warpgauge):
    (warpgauge.folder / "mine.py").write_text(LAYERS)
    words = ["--plugin", "mine.py", "--impl", "plugin", "--dtype", "bf16,fp8", "--out", "out"]
    words += [word for rows in (12, 13, 14) for word in ("--shape", f"{rows}x256x256")]
    done = warpgauge("run", *words, "--set", "experts=6,k=4,iterations=2")
    rows = [row for row in warpgauge.rows() if row["impl"] == "mine"]
    assert len(rows) == 12, done.stderr
    for row in rows:
        assert row["status"] == ("ok" if row["params"]["shape"][0] == 12 else "wrong"), row

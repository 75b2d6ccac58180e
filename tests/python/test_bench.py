"""What `warpgauge.bench` takes, and its verdicts. Each test runs on the CPU, and on a GPU."""

import copy
import functools
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from judging import DEVICES, bench_on
from torch import nn

import warpgauge as wg

EXAMPLES = Path(__file__).parents[2] / "examples"
BF16 = torch.bfloat16
DTYPES = sorted({each for each in vars(torch).values() if isinstance(each, torch.dtype)}, key=str)


@pytest.fixture(params=DEVICES)
def device(request, seeded):
    return request.param


@pytest.fixture
def bench(device):
    return functools.partial(bench_on, device)


@pytest.fixture
def randn(device):
    return functools.partial(torch.randn, device=device)


@pytest.fixture
def x(randn):
    return randn(64, 256)


def assert_ok(result):
    assert result.status == "ok", result


def assert_wrong(result, *words):
    assert (result.status, result.time_us) == ("wrong", None), result
    assert all(word in result.reason for word in words), result


def in_fp64(module):
    wide = copy.deepcopy(module).double()
    return lambda x: wide(x.double()).to(x.dtype)


class TestResults:
    def test_any_layout_is_checked(self, bench, x):
        assert_ok(bench(lambda x: 2 * x, x.t(), reference=lambda x: (x + x).contiguous()))
        assert_ok(bench(lambda x: (-x)[::2], x[:, :9], reference=lambda x: -x[::2]))
        assert_ok(bench(torch.neg, x[:1].expand(5, -1), reference=torch.neg))
        assert_ok(bench(torch.neg, x.view(*[2] * 9, -1), reference=torch.neg))
        assert bench(torch.add, x[:0], x[:0], reference=torch.add).status == "unverified"

    def test_work_in_place_leaves_the_users_tensor(self, bench, x):
        before = x.clone()
        assert_ok(bench(torch.Tensor.neg_, x, reference=torch.neg))
        assert_ok(bench(torch.neg, x, reference=torch.Tensor.neg_))
        assert torch.equal(x, before)

    def test_an_argument_that_is_written_is_the_result(self, bench, x):
        def fn(x, out):
            out.copy_(-x)

        out = x.new_zeros(64, 256, 2)[..., 0]
        assert_ok(bench(fn, x, out, reference=lambda x, out: -x))
        assert_wrong(bench(fn, x, out, reference=lambda x, out: x))
        assert not out.any()

    @pytest.mark.parametrize("fn", [lambda x, out: out, lambda x, out: out[1:].copy_(-x[1:])._base])
    def test_an_answer_that_an_argument_already_holds_is_wiped(self, bench, x, fn):
        assert_wrong(bench(fn, x, -x, reference=lambda x, out: -x), "never written")

    def test_memory_that_held_an_answer_is_wiped(self, bench, x):
        assert_wrong(bench(torch.empty_like, x, reference=torch.neg))

    def test_an_argument_may_change_only_as_the_reference_changes_it(self, bench, x):
        def counts(x, total, step=1):
            total += step
            return x + 1

        total = x.new_ones(1)
        assert_ok(bench(counts, x, total, reference=counts))
        assert_wrong(bench(counts, x, total, reference=lambda x, _: x + 1), "an input was changed")
        assert_wrong(bench(lambda *both: counts(*both, 2), x, total, reference=counts), "input1")

    def test_the_rest_of_an_argument_stays_as_it_was(self, bench, x):
        def reference(x):
            return -x[:8]

        assert_ok(bench(lambda x: x[:8].neg_(), x, reference=reference))
        assert_wrong(bench(lambda x: x[:9].neg_()[:8], x, reference=reference), "input0[2048]")

    def test_tensors_in_containers_are_copied_and_checked(self, bench, x):
        def fn(xs, more, last=-1):
            return xs[0].add_(1), (xs[1] * more["k"], {"last": last * xs[1]})

        given = [x, x + 1], {"k": x[0].clone()}
        assert_ok(bench(fn, *given, reference=fn))
        assert_wrong(bench(lambda *both: fn(*both, 1), *given, reference=fn), "output2")

    def test_a_shape_may_depend_on_the_values(self, bench, x):
        assert_ok(bench(lambda x: x[x > 1] * 3, x, reference=lambda x: x.double()[x > 1] * 3))

    def test_numbers_and_a_reference_in_numpy(self, bench, x):
        def reference(x):
            return np.tanh(x.cpu().numpy().astype(np.float64))

        assert_ok(bench(torch.tanh, x, reference=reference))
        assert_wrong(bench(lambda x: x.tanh() * 1.001, x, reference=reference))
        assert_ok(bench(lambda x: x.exp().sum().item(), x, reference=lambda x: x.exp().sum()))

    @pytest.mark.parametrize(
        ("fn", "reference", "message"),
        [
            (lambda x: None, None, "returns no tensor"),
            (torch.neg, lambda x: x[:2], r"shape \[64, 256\], and the reference \[2, 256\]"),
            (torch.neg, torch.sort, "1 tensors, and the reference 2"),
        ],
    )
    def test_what_cannot_be_checked_is_named(self, bench, x, fn, reference, message):
        with pytest.raises(wg.UsageError, match=message):
            bench(fn, x, reference=reference)


class TestSignatures:
    def test_keywords_go_to_the_function(self, bench, x):
        q = x.view(1, 4, 64, 64)
        attention = F.scaled_dot_product_attention
        assert_ok(bench(attention, q, q + 1, q - 1, is_causal=True, reference=attention))
        assert_ok(bench(torch.neg, x, out=torch.empty_like(x), reference=lambda x: -x))

    def test_a_keyword_may_have_the_name_of_a_setting(self, bench, x):
        def scaled(x, name):
            return x * name

        assert_ok(bench(scaled, x, kwargs={"name": 3}, reference=lambda x: 3 * x))

    def test_a_misspelt_setting_is_named(self, bench, x):
        with pytest.raises(wg.UsageError, match="did you mean 'rtol'"):
            bench(torch.neg, x, rtoll=1)

    def test_many_tensors_and_many_results(self, bench, randn):
        def fn(*xs):
            return [a * b for a, b in zip(xs, xs[1:], strict=False)]

        assert_ok(bench(fn, *randn(40, 100), reference=fn))

    def test_lengths_on_the_cpu(self, bench, x):
        def sums(x, lengths):
            return torch.stack([row[:n].sum() for row, n in zip(x, lengths.tolist(), strict=False)])

        lengths = torch.tensor([3, 200, 17])
        assert_ok(bench(sums, x, lengths, reference=lambda x, lengths: sums(x.double(), lengths)))

    @pytest.mark.filterwarnings("ignore:ComplexHalf")
    @pytest.mark.parametrize(
        "dtype", [t for t in DTYPES if not str(t).startswith("torch.q")], ids=str
    )
    def test_every_type(self, bench, device, dtype):
        # Without their top bits, the bytes are finite in every floating-point type.
        raw = torch.randint(1, 2 if dtype == torch.bool else 64, (16, 64), device=device)
        raw = (raw * (torch.rand(16, 64, device=device) < 0.9)).to(torch.uint8)

        def moved(x, by):
            return x.view(torch.uint8).roll(by, 0).view(dtype)

        given = raw.view(dtype)
        assert_ok(bench(moved, given, 1, reference=moved))
        assert_wrong(bench(moved, given, 2, reference=lambda x, _: moved(x, 1)))

    @pytest.mark.filterwarnings("ignore:.*quantize")
    def test_a_quantised_tensor(self, bench, x):
        def quantised(x, step=0.05):
            return torch.quantize_per_tensor(x, step, 0, torch.qint8)

        assert_ok(bench(quantised, x, reference=quantised))
        assert_wrong(bench(lambda x: quantised(x, 0.06), x, reference=quantised))

    def test_complex_numbers(self, bench, x):
        assert_ok(bench(torch.fft.fft, x, reference=lambda x: torch.fft.fft(x.double())))
        assert_wrong(bench(lambda x: torch.fft.fft(x).conj(), x, reference=torch.fft.fft))

    def test_a_sparse_matrix(self, bench, x):
        sparse = (x.t() * (x.t() > 1)).to_sparse()
        assert_ok(
            bench(torch.mm, sparse, x, reference=lambda a, b: a.to_dense().double() @ b.double())
        )

    def test_gradients_of_a_module(self, bench, device, x):
        model = nn.Sequential(nn.Linear(256, 32), nn.Tanh()).to(device)

        def step(x, power=2):
            (model(x) ** power).sum().backward()

        assert_ok(bench(step, x, reference=lambda x: (model(x) * model(x)).sum().backward()))
        assert_wrong(bench(lambda x: step(x, 4), x, reference=step))
        assert all(each.grad is None for each in model.parameters())
        assert torch.is_grad_enabled()

    def test_gradients_of_a_deep_module_in_16_bits(self, bench, device):
        model = nn.Linear(32, 32)
        for _ in range(6):
            model = nn.Sequential(model)
        model = nn.Sequential(nn.Embedding(50, 32), model).to(device, BF16)

        def step(module):
            return lambda ids: module(ids).float().square().sum().backward()

        ids = torch.randint(50, (64,), device=device)
        assert_ok(bench(step(model), ids, reference=step(copy.deepcopy(model).float())))
        assert all(each.grad is None for each in model.parameters())

    @pytest.mark.parametrize("built_in_it", [False, True])
    @pytest.mark.parametrize("called_in_it", [False, True])
    def test_inference_mode(self, bench, device, x, built_in_it, called_in_it):
        with torch.inference_mode(built_in_it):
            layer = nn.Linear(256, 8, device=device, dtype=BF16)

        @torch.inference_mode()
        def reference(x, factor=1):
            return F.linear(x.double(), layer.weight.double(), layer.bias.double()) * factor

        with torch.inference_mode(called_in_it):
            assert_ok(bench(layer, x.to(BF16), reference=reference))
            assert_wrong(bench(layer, x.to(BF16), reference=lambda x: reference(x, 1.03)))

    def test_a_backward_pass_whose_forward_ran_earlier(self, bench, randn, x):
        y = x.requires_grad_().tanh()

        def backward(gradient):
            return torch.autograd.grad(y, x, gradient, retain_graph=True)

        assert_ok(bench(backward, randn(64, 256), reference=lambda g: g * (1 - y.detach() ** 2)))
        assert_ok(bench(torch.neg, randn(100), reference=torch.neg))

    def test_a_row_tells_calls_apart(self, bench, randn, x):
        def params(fn, *args, **keywords):
            return bench(fn, *args, **keywords).row["params"]

        assert params(torch.neg, x) == {"dtype": "fp32", "shape": [64, 256]}
        assert params(torch.mm, x, randn(256, 8))["arguments"] == "fp32[64x256],fp32[256x8]"
        assert params(torch.add, x.t(), 2, alpha=0.5)["arguments"] == (
            "fp32[256x64;strides=1x256],2,alpha=0.5"
        )
        assert params(nn.Linear(256, 8, bias=False).to(x), x)["captured"] == "fp32[8x256]"
        assert bench(torch.neg, x).software["torch"] == torch.__version__

    def test_an_exception_is_raised_and_the_next_call_works(self, bench, x):
        for good_calls in (0, 3):
            calls = iter(range(good_calls))
            with pytest.raises(StopIteration):
                bench(lambda x: x + 0 * next(calls), x, reference=torch.clone)  # noqa: B023
        assert_ok(bench(torch.neg, x, reference=torch.neg))


class TestRandomFunctions:
    @staticmethod
    def dropout(x, p=0.25, scale=4 / 3):
        return x * (torch.rand_like(x.t().contiguous()).t() >= p) * scale

    def test_the_same_draws_and_other_draws_pass(self, bench, x):
        state = torch.get_rng_state()
        assert_ok(bench(F.dropout, x, 0.25, reference=F.dropout))
        assert_ok(bench(self.dropout, x, 0.25, reference=F.dropout))
        assert_ok(
            bench(lambda x: x - torch.randn_like(x), x, reference=lambda x: torch.normal(x, 1))
        )
        assert torch.equal(torch.get_rng_state(), state)

    @pytest.mark.parametrize(("p", "scale"), [(0.25, 1), (0.3, 1 / 0.7), (0, 1)])
    def test_another_distribution_fails(self, bench, randn, p, scale):
        fn = functools.partial(self.dropout, p=p, scale=scale)
        assert_wrong(bench(fn, randn(256, 256), reference=lambda x: F.dropout(x, 0.25)))


class TestNewInputs:
    @staticmethod
    def keeping(fn):
        kept = []

        def cheat(*args):
            kept[:] = kept or [fn(*args)]
            return kept[0].clone()

        return cheat

    @pytest.mark.parametrize("is_warm", [False, True])
    def test_a_kept_answer_fails(self, bench, x, is_warm):
        cheat = self.keeping(torch.mm)
        if is_warm:
            cheat(x, x.t())
        assert_wrong(bench(cheat, x, x.t(), reference=torch.mm), "kept work")

    def test_a_kept_answer_fails_without_arguments(self, bench, x):
        assert_ok(bench(lambda: x.exp(), reference=lambda: x.double().exp()))
        assert_wrong(bench(self.keeping(lambda: x.exp()), reference=lambda: x.double().exp()))

    def test_work_on_one_argument_that_is_done_once_fails(self, bench, x):
        normalised = self.keeping(F.normalize)
        result = bench(
            lambda a, b: a @ normalised(b), x, x.t() + 1, reference=lambda a, b: a @ F.normalize(b)
        )
        assert_wrong(result, "input1")

    def test_a_kept_answer_fails_where_only_rounding_follows_the_scale(self, bench, x):
        def reference(x):
            return F.normalize(x).to(BF16).float()

        assert_wrong(bench(self.keeping(reference), x, reference=reference))

    def test_an_answer_that_hardly_depends_on_the_inputs_must_still_move(self, bench, x):
        def reference(x):
            return 1 + 1e-3 * x.to(BF16).float()

        assert_ok(bench(reference, x, reference=reference))
        assert bench(self.keeping(reference), x, reference=reference).status == "unverified"

    def test_an_answer_kept_by_address_fails(self, bench, x):
        kept = {}
        assert_wrong(bench(lambda x: kept.setdefault(x.data_ptr(), -x) + 0, x, reference=torch.neg))

    def test_a_reference_may_be_a_constant(self, bench, x):
        expected = x.exp()
        result = bench(torch.exp, x, reference=lambda _: expected)
        assert_ok(result)
        assert "checked on the given inputs only" in repr(result)
        assert (
            bench(self.keeping(torch.exp), x, reference=lambda _: expected).status == "unverified"
        )

    def test_indices_masks_offsets_and_scales_stay_valid(self, bench, device, x):
        def fn(x, rows, mask, offsets, scales):
            assert 0 <= rows.min() <= rows.max() < 64
            assert (offsets.diff() >= 0).all()
            assert (scales > 0).all()
            assert set(mask.unique().tolist()) == {0, -torch.inf}
            return (x[rows] * scales.log() + mask).softmax(-1), offsets + 1

        rows, offsets = torch.randint(64, (2, 32), device=device)
        mask = torch.full_like(x[:32], -torch.inf).triu(1)
        assert_ok(bench(fn, x, rows, mask, offsets.cumsum(0), x[0].abs() + 0.1, reference=fn))

    def test_a_function_may_rely_on_the_structure_of_an_input(self, bench, x):
        def solve(a, b):
            return torch.cholesky_solve(b, torch.linalg.cholesky(a))

        def reference(a, b):
            return torch.linalg.solve(a.double(), b.double())

        assert_ok(bench(solve, x @ x.t(), x, reference=reference))
        assert_ok(bench(lambda a: a.triu().sum(0), x.triu(), reference=lambda a: a.sum(0)))

    def test_weights_that_were_packed_beforehand(self, bench, x):
        def fn(x, _, packed):
            return x @ packed

        w = x + 1
        assert_ok(bench(fn, x, w, w.t().contiguous(), reference=lambda x, w, _: x @ w.t()))


class TestTolerance:
    def test_a_check_that_cannot_fail_is_unverified(self, bench, x):
        result = bench(lambda x: x.abs().neg().relu(), x, reference=lambda x: x * 0)
        assert (result.status, "could not" in result.reason) == ("unverified", True), result
        assert bench(torch.neg, x, reference=torch.neg, atol=100).status == "unverified"
        assert bench(torch.neg, x).status == "unverified"

    def test_the_users_tolerance(self, bench, x):
        assert_wrong(bench(lambda x: x * -1.01, x, reference=torch.neg), "1% too large")
        assert_ok(bench(lambda x: x * -1.01, x, reference=torch.neg, rtol=0.02))

    def test_atol_applies_to_integers(self, bench, x):
        def reference(x):
            return (30 * x).round().clamp(-127, 127).to(torch.int8)

        def truncates(x):
            return (30 * x).clamp(-127, 127).to(torch.int8)

        assert_wrong(bench(truncates, x, reference=reference))
        assert_ok(bench(truncates, x, reference=reference, atol=1))

    def test_a_kernel_may_be_more_exact_than_its_reference(self, bench, device, randn):
        layers = nn.Conv2d(8, 32, 3), nn.BatchNorm2d(32), nn.ReLU(), nn.Conv2d(32, 8, 3)
        model = nn.Sequential(*layers).to(device)
        assert_ok(bench(in_fp64(model), randn(4, 8, 16, 16), reference=model))
        assert model[1].num_batches_tracked == 0
        a = randn(64, 1024, dtype=BF16)
        assert_ok(bench(lambda a: a.float() @ a.float().t(), a, reference=lambda a: a @ a.t()))

    def test_the_precision_of_tf32_is_named_and_can_be_allowed(self, bench, x):
        def in_tf32(a, b):
            a, b = ((each.view(torch.int32) & -8192).view(torch.float32) for each in (a, b))
            return a @ b

        options = {"reference": lambda a, b: a.double() @ b.double()}
        b = x.t().flip(0).contiguous()
        assert_wrong(bench(in_tf32, x, b, **options), 'tf32\'s precision, which unit="tensor_tf32"')
        assert_ok(bench(in_tf32, x, b, unit="tensor_tf32", **options))

    def test_noise_leaves_probabilities_counts_and_indices_valid(self, bench, x):
        def loss(logits, dtype=torch.float64):
            p = logits.to(dtype).sigmoid()
            return F.binary_cross_entropy(p, torch.full_like(p, 0.5), reduction="none").sum(1)

        def by_bins(x, dtype=torch.float64):
            bins = (x.to(dtype).sigmoid() * 15.99).long()
            ends = bins.to(dtype).histc(16, 0, 15).cumsum(0).long()
            return x.flatten()[ends[bins] - 1].to(dtype).exp().mean()

        for fn in (loss, by_bins):
            assert_ok(
                bench(functools.partial(fn, dtype=torch.float32), 2 * x.to(BF16), reference=fn)
            )

    def test_a_masks_large_values_hide_no_error(self, bench, x):
        def masked(x, factor=1):
            return (factor * x).masked_fill(x > -1, -1e9)

        assert_ok(bench(masked, x, reference=masked))
        assert_wrong(bench(lambda x: masked(x, 1.001), x, reference=masked))

    @pytest.mark.parametrize(
        ("where", "words"),
        [
            (np.s_[7], "256 of 16384 elements are wrong, all zeros, in row 7, like a lost row"),
            (np.s_[16:32, 64:96], "in rows 16 to 31, columns 64 to 95, like a lost tile"),
            (np.s_[3, 5], "output0[773] is 0, expected"),
        ],
    )
    def test_a_reason_says_where(self, bench, x, where, words):
        def fn(x):
            y = x.exp()
            y[where] = 0
            return y

        assert_wrong(bench(fn, x, reference=lambda x: x.double().exp()), words)


def test_tensors_on_the_host_are_refused():
    with pytest.raises(wg.Error, match="GPU"):
        wg.bench(torch.neg, torch.ones(4))


def test_the_kernels_of_the_examples_are_right():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, y = torch.randn(2, 3, 1000, device=device)
    example = runpy.run_path(EXAMPLES / "bench.py")
    assert_ok(bench_on(device, example["saxpy"], 2.0, x, y, reference=example["reference"]))
    rms_norm = runpy.run_path(EXAMPLES / "my_kernel.py")["rms_norm"]
    torch.testing.assert_close(rms_norm(x, y[0]), torch.rms_norm(x, [1000], y[0], 1e-6))

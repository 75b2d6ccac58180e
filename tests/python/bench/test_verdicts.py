"""The tolerance of `warpgauge.bench`, and its new inputs. Each runs on the CPU and on a GPU."""

import copy
import functools

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from judging import assert_ok, assert_wrong
from torch import nn

BF16 = torch.bfloat16


def in_fp64(module):
    wide = copy.deepcopy(module).double()
    return lambda x: wide(x.double()).to(x.dtype)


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

    def test_infinities_fail(self, bench, x):
        def fn(x):
            return self.dropout(x).masked_fill(x > 3, torch.inf)

        assert_wrong(bench(fn, x, reference=lambda x: F.dropout(x, 0.25)), "infinities")

    def test_sampled_indices_pass_only_as_the_same_draw(self, bench, x):
        def sample(x):
            return torch.multinomial(x.softmax(-1), 1)

        assert_ok(bench(sample, x, reference=sample))
        assert bench(lambda x: x.argmin(-1, True), x, reference=sample).status == "unverified"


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
        assert_ok(bench(lambda: torch.exp(x), reference=lambda: x.double().exp()))
        assert_wrong(bench(self.keeping(lambda: torch.exp(x)), reference=lambda: x.double().exp()))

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

    def test_an_order_that_was_found_beforehand_does_not_pass(self, bench, device, x):
        order = x.argsort(-1)
        result = bench(lambda x: x.gather(-1, order), x, reference=lambda x: x.sort(-1)[0])
        assert (result.status, "kept work" in result.reason) == ("unverified", True), result

        ids = torch.randint(8, (64,), device=device)
        rows = ids.argsort(stable=True)
        result = bench(
            lambda x, _: x[rows], x, ids, reference=lambda x, i: x[i.argsort(stable=True)]
        )
        assert (result.status, "kept work" in result.reason) == ("unverified", True), result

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
        result = bench(lambda a: a.triu().sum(0), x.triu(), reference=lambda a: a.sum(0))
        assert_ok(result)
        assert "it relies on the structure of input0" in result.row["notes"]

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

    def test_an_answer_that_is_all_rounding_error_verifies_nothing(self, bench, x):
        statistics = nn.BatchNorm1d(256).to(x)  # Its side effects are right, and do not vouch.

        def reference(x):
            return F.layer_norm(statistics(x), [256]).mean(-1).relu()

        assert bench(lambda x: 2 * reference(x), x, reference=reference).status == "unverified"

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

    def test_a_hidden_reference_on_bytes_allows_each_row_its_own_size(self, bench, device, randn):
        def reference(x, w):
            return x.cpu().double().numpy() @ w.cpu().numpy().astype(np.float64)

        x = randn(64, 512, dtype=BF16)
        x[0] *= 30
        w = torch.randint(-127, 128, (512, 256), device=device, dtype=torch.int8)
        assert_ok(bench(lambda x, w: (x / 3) @ w.to(BF16) * 3, x, w, reference=reference))
        assert_wrong(bench(lambda x, w: x[:, 8:] @ w[8:].to(BF16), x, w, reference=reference))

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

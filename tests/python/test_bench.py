"""`warpgauge.bench`."""

import json
import runpy
from pathlib import Path

import pytest
import torch

import warpgauge as wg
from warpgauge._effects import Arguments, find_outputs, traffic_bytes

EXAMPLES = Path(__file__).parents[2] / "examples"


def outputs(fn, reference, *given):
    return find_outputs(fn, reference, Arguments(given))


class TestWhatAFunctionGives:
    def test_a_transposed_result_is_checked_as_it_lies_in_memory(self):
        x = torch.randn(3, 5).t()
        [y] = outputs(lambda x, k: x * k, lambda x, k: (x.double() * k).contiguous(), x, 2)
        assert (y.shape, y.dtype, y.overwrites) == ((3, 5), torch.float32, None)
        assert torch.equal(y.expected, 2 * x.t().double())

    def test_an_argument_that_is_written_is_the_result_and_the_users_is_not_touched(self):
        x, out = torch.arange(4.0), torch.zeros(4, 2)[:, 0]
        [y] = outputs(lambda x, out: out.copy_(-x).numel(), lambda x, out: -x, x, out)
        assert y.overwrites == 1
        assert y.expected.tolist() == [0, 0, -1, 0, -2, 0, -3]
        assert not out.any()

    def test_a_change_is_an_output_only_if_the_reference_makes_it_too(self):
        def fn(x, total):
            total += 1
            return x + 1

        given = torch.ones(3), torch.ones(1)
        assert [y.overwrites for y in outputs(fn, fn, *given)] == [None, 1]
        assert [y.overwrites for y in outputs(fn, lambda x, total: x + 1, *given)] == [None]

    @pytest.mark.parametrize("fn", [lambda x, out: out, lambda x, out: out.copy_(-x).numel()])
    def test_an_answer_that_an_argument_already_holds_is_wiped(self, fn):
        x = torch.arange(4.0)
        arguments = Arguments([x, -x])
        [y] = find_outputs(fn, lambda x, out: -x, arguments)
        assert torch.equal(y.expected, -x)
        assert arguments.spans[1].isnan().all()
        assert traffic_bytes(arguments, [y]) == 32

    def test_functions_that_write_no_argument_are_called_once(self):
        calls = []

        def fn(x):
            calls.append(x)
            return -x

        outputs(fn, fn, torch.ones(4))
        assert len(calls) == 2

    def test_an_argument_that_is_read_too_is_kept(self):
        arguments = Arguments([torch.ones(4)])
        find_outputs(torch.Tensor.neg_, torch.neg, arguments)
        assert arguments.spans[0].tolist() == [1] * 4

    def test_tensors_in_containers_are_copied_and_checked(self):
        def fn(xs, more):
            return xs[0].add_(1), (xs[1] * more["k"], {"last": -xs[1]})

        xs = [torch.ones(2), torch.ones(3)]
        assert len(outputs(fn, fn, xs, {"k": torch.ones(1)})) == 3
        assert xs[0].tolist() == [1, 1]

    def test_the_gaps_of_a_slice_are_no_traffic(self):
        arguments = Arguments([torch.ones(8, 30)[:, :10]])
        assert traffic_bytes(arguments, find_outputs(torch.neg, None, arguments)) == 2 * 80 * 4

    @pytest.mark.parametrize(
        ("fn", "reference", "message"),
        [
            (lambda x: None, None, "returns no tensor"),
            (torch.neg, lambda x: x[:2], r"shape \[4\], and the reference \[2\]"),
            (torch.neg, torch.sort, "1 tensors, and the reference 2"),
            (lambda x: x.cfloat(), None, "complex64"),
            (lambda x: (-x)[::2], None, "gaps"),
        ],
    )
    def test_what_cannot_be_checked_is_named(self, fn, reference, message):
        with pytest.raises(wg.UsageError, match=message):
            outputs(fn, reference, torch.ones(4))


def test_tensors_on_the_host_are_refused():
    with pytest.raises(wg.Error, match="GPU"):
        wg.bench(torch.neg, torch.ones(4))


def test_the_kernels_of_the_examples_are_right():
    device = "cuda" if torch.cuda.is_available() else "cpu"
    x, y = torch.randn(2, 3, 1000, device=device)
    example = runpy.run_path(EXAMPLES / "bench.py")
    torch.testing.assert_close(example["saxpy"](2.0, x, y), example["reference"](2.0, x, y).float())
    rms_norm = runpy.run_path(EXAMPLES / "my_kernel.py")["rms_norm"]
    torch.testing.assert_close(rms_norm(x, y[0]), torch.rms_norm(x, [1000], y[0], 1e-6))


@pytest.mark.gpu
class TestOnAGpu:
    @pytest.fixture
    def x(self):
        return torch.randn(1024, 1024, device="cuda", dtype=torch.float16)

    def test_the_example_saves_results_that_a_report_reads(self, warpgauge, monkeypatch, capsys):
        monkeypatch.chdir(warpgauge.folder)
        runpy.run_path(EXAMPLES / "bench.py", run_name="__main__")
        assert "% of the ceiling" in capsys.readouterr().out
        row = warpgauge.rows("results/saxpy")[-1]
        assert (row["benchmark"], row["status"]) == ("user/saxpy", "ok")
        assert row["metrics"]["read_bytes"] == 2 * row["metrics"]["written_bytes"] == 2**27
        report = warpgauge("report", "results/saxpy", "--format", "json")
        assert json.loads(report.stdout), report.stderr

    def test_a_product_is_held_against_the_tensor_cores(self, x):
        stream = torch.cuda.current_stream()
        result = wg.bench(
            torch.mm, x, x.t(), reference=lambda a, b: a.double() @ b.double(), flops=2 * 1024**3
        )
        assert result.ok, result
        assert 0 < result.percent_of_ceiling < 100
        assert torch.cuda.current_stream() == stream
        assert torch.is_grad_enabled()

    def test_work_in_place_leaves_the_users_tensor(self, x):
        before = x.clone()
        assert wg.bench(torch.Tensor.neg_, x, reference=torch.neg).ok
        assert torch.equal(x, before)

    @pytest.mark.parametrize(
        ("fn", "reason"),
        [
            (lambda x: x * -1.01, "expected"),
            (torch.empty_like, "output0"),
            (lambda x: torch.neg(x.neg_()).neg_(), "an input was changed"),
        ],
    )
    def test_a_wrong_function_has_no_speed(self, x, fn, reason):
        result = wg.bench(fn, x, reference=torch.neg)
        assert (result.status, result.time_us) == ("wrong", None)
        assert reason in repr(result)

    def test_a_masks_large_values_hide_no_error(self, x):
        def masked(x, factor=1):
            return (factor * x.float()).masked_fill(x > -1, -1e9)

        assert wg.bench(masked, x, reference=masked).ok
        assert wg.bench(lambda x: masked(x, 1.001), x, reference=masked).status == "wrong"

    def test_an_output_argument_must_really_be_written(self, x):
        def reference(x, out):
            return -x

        assert wg.bench(lambda x, out: torch.neg(x, out=out), x, -x, reference=reference).ok
        assert wg.bench(lambda x, out: out, x, -x, reference=reference).status == "wrong"

    def test_options(self, x):
        assert wg.bench(lambda x: x * -1.01, x, reference=torch.neg, rtol=0.02).ok
        plain = wg.bench(torch.neg, x, bytes=2**23, timing="cold")
        assert (plain.status, plain.row["timing"]) == ("unverified", "cold")
        assert plain.bandwidth_gbs == pytest.approx(2**23 / plain.time_us / 1e3, rel=1e-4)
        with pytest.raises(wg.UsageError, match="did you mean 'rtol'"):
            wg.bench(torch.neg, x, rtoll=1)

    def test_a_function_that_waits_is_timed_from_the_host(self, x):
        def fn(x):
            return x * x[0, 0].item()

        result = wg.bench(fn, x, reference=fn)
        assert (result.status, result.row["timing"]) == ("ok", "host")

    def test_a_late_exception_is_raised_and_the_next_call_works(self, x):
        calls = iter(range(2))
        with pytest.raises(StopIteration):
            wg.bench(lambda x: x + 0 * next(calls), x, reference=torch.clone)
        assert wg.bench(torch.neg, x, reference=torch.neg).ok

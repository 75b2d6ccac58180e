"""A step's logits against those of Transformers' own model, after a prefill and several decoded
tokens, by the tolerance that users' kernels get. Without a GPU, the library checks each launch and
the PyTorch peer then computes it, which tests that peer."""

import json

import pytest
import torch
from cuda_only import imitate_hopper
from host_check import run_library
from judging import DEVICES, assert_ok, assert_wrong, bench_on
from torch.utils._python_dispatch import _disable_current_modes

import warpgauge as wg
from warpgauge._library import make_call
from warpgauge._tensors import DTYPES, borrow, view

pytest.importorskip("transformers", reason="needs Transformers; `tools/setup models-test` has it")

from transformers_decoders import KINDS, config_of, random_model, rotary_tables, weights_of

DECODED = 4
# On a GPU, the decoded tokens cross from one page of the cache to the next.
PROMPTS = {"cpu": 7, "cuda": 62}


def stand_in_for_the_kernels(monkeypatch):
    real_prepare, real_launch = wg.Case.prepare, wg.Case.launch

    def fails_only_for_the_gpu(function, case, call):
        with pytest.raises(wg.Error) as failure:
            function(case, call)
        assert failure.type is wg.Error, failure.value

    def launch(case, call):
        assert case.description["workspace_bytes"] > 0, "our kernels do not take this step"
        fails_only_for_the_gpu(real_launch, case, call)
        inputs = [view(each, False) for each in call.inputs[: len(case.description["inputs"])]]
        results = run_library("torch", case.description, inputs)
        for output, result in zip(call.outputs[: call.output_count], results, strict=True):
            view(output, False).copy_(result)

    imitate_hopper(monkeypatch)
    monkeypatch.setattr(
        wg.Case, "prepare", lambda *both: fails_only_for_the_gpu(real_prepare, *both)
    )
    monkeypatch.setattr(wg.Case, "launch", launch)


@pytest.fixture(params=DEVICES)
def device(request, monkeypatch, seeded):
    if request.param == "cuda":
        if torch.cuda.get_device_capability() != (9, 0):
            pytest.skip("needs Hopper")
    elif torch.cuda.is_available():
        pytest.skip("the kernels themselves are tested")
    else:
        stand_in_for_the_kernels(monkeypatch)
    return request.param


def launch(case, inputs):
    """On the default stream. Gives the outputs by name."""

    def unwritten(shape, dtype=torch.uint8):
        return torch.full(shape, 100, dtype=dtype, device=inputs[0].device)

    outputs = {
        each["name"]: unwritten(each["shape"], DTYPES[each["dtype"]])
        if each["overwrites"] is None
        else inputs[each["overwrites"]]
        for each in case.description["outputs"]
    }
    if case.prepared_bytes:
        prepared = unwritten([case.prepared_bytes])
        case.prepare(make_call([*map(borrow, inputs[1:])], [borrow(prepared)]))
        inputs = [*inputs, prepared]
    workspace = unwritten([case.description["workspace_bytes"]])
    call = make_call([*map(borrow, inputs)], [*map(borrow, outputs.values())])
    call.workspace, call.workspace_bytes = workspace.data_ptr(), len(workspace)
    case.launch(call)
    return {name: output.cpu() for name, output in outputs.items()}


def generate(kind, params, weights, tokens, impl, device):
    """The logits of each step, as [batch, steps, vocab]. `tokens` is [length, batch]."""
    logits, outputs = [], {}

    def input_for(name, shape, new_tokens):
        if name == "tokens":
            return new_tokens.T.flatten()
        if name == "rotary":
            return rotary_tables(kind, *shape)
        if name.endswith("_cache"):
            room = shape[2] - outputs[name].shape[2]
            return torch.nn.functional.pad(outputs[name], (0, 0, 0, 0, 0, room), value=100)
        return weights[name].view(shape)

    for length in range(len(tokens) - DECODED, len(tokens) + 1):
        name, first, kernel = ("decode", length - 1, impl) if logits else ("prefill", 0, "cuda")
        case = wg.Case(f"step/{name}", **params | {"shape": [tokens.shape[1], length]}, impl=kernel)
        inputs = [
            input_for(each["name"], each["shape"], tokens[first:length]).to(device)
            for each in case.description["inputs"]
        ]
        outputs = launch(case, inputs)
        logits.append(outputs["logits"])
        chosen = outputs["logits"].gather(1, outputs["token"][:, None])
        assert torch.equal(chosen, outputs["logits"].amax(1, keepdim=True))
    return torch.stack(logits, 1)


@pytest.fixture
def judge(warpgauge, tmp_path, device):
    def judge(kind, impl, batch=2, **changes):
        (tmp_path / "config.json").write_text(json.dumps(config_of(kind)))
        (params,) = warpgauge.planned("step/decode", "--model", "config.json", "--tokens", "1")
        model = random_model(kind)
        weights = weights_of(model)

        def ours(tokens):
            """The judge works on the CPU, and sees as little of this as of a user's kernel."""
            with _disable_current_modes(), torch._C.DisableTorchFunction():
                return generate(kind, params | changes, weights, tokens, impl, device)

        def reference(tokens):
            return model(tokens.T, use_cache=False).logits[:, -1 - DECODED :]

        tokens = torch.randint(params["vocab"], (PROMPTS[device] + DECODED, batch))
        return bench_on("cpu", ours, tokens, reference=reference)

    return judge


@pytest.mark.parametrize("kind", KINDS)
def test_the_logits_are_those_of_transformers(judge, kind):
    assert_ok(judge(kind, "cuda"))


@pytest.mark.gpu
@pytest.mark.parametrize("device", ["cuda"], indirect=True)
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("kind", KINDS)
def test_so_are_those_of_the_fused_kernel(judge, kind, batch):
    assert_ok(judge(kind, "fused", batch))


@pytest.mark.parametrize("device", ["cpu"], indirect=True)
@pytest.mark.parametrize(
    ("kind", "change"),
    [
        ("qwen2", {"has_bias": False}),
        ("mistral", {"window": 6}),
        ("mixtral", {"renormalize": False}),
        ("gemma2", {"softcap": 0.0}),
    ],
)
def test_a_step_that_lacks_a_feature_is_wrong(judge, kind, change):
    assert_wrong(judge(kind, "cuda", **change))

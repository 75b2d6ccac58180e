"""FlashInfer, with the functions of the package `flashinfer`."""

from .. import Function, find

DESCRIPTOR = """{
  "title": "FlashInfer", "imports": "flashinfer", "package": "flashinfer-python",
  "optional": true, "compiles": true,
  "benchmarks": ["attention/prefill", "attention/decode", "op/rms_norm", "op/gemma_rms_norm",
                 "op/rms_norm_without_weight", "op/fused_add_rms_norm", "op/swi_glu",
                 "op/rotary_embedding", "op/softmax", "op/topk", "op/grouped_topk"],
  "pdl": ["attention/decode", "op/*norm*", "op/swi_glu", "op/softmax", "op/grouped_topk"]
}"""


def function_for(benchmark: str) -> Function:
    return find("flashinfer", benchmark)

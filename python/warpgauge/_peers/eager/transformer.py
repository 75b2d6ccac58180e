import torch
import torch.nn.functional as F
from torch import Tensor

from .. import peer


@peer
def swi_glu(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    return F.silu(x[..., :half]) * x[..., half:]


@peer
def quantize_fp8(x: Tensor) -> tuple[Tensor, Tensor]:
    width = x.shape[-1]
    padded = F.pad(x, (0, -width % 128)) if width % 128 else x
    blocks = torch.unflatten(padded, -1, (padded.shape[-1] // 128, 128))
    scales = blocks.abs().amax(-1).float().clamp(min=1e-4) / 448
    y = (blocks * scales.reciprocal().unsqueeze(-1)).flatten(-2)[..., :width]
    return y.to(torch.float8_e4m3fn).contiguous(), scales


@peer
def rotary_embedding(
    positions: Tensor, q: Tensor, k: Tensor, cos_sin: Tensor, neox: bool = True
) -> None:
    cos, sin = cos_sin[positions].unsqueeze(1).chunk(2, -1)
    for heads in (q, k):
        part = heads[..., : cos_sin.shape[-1]]
        a, b = part.chunk(2, -1) if neox else (part[..., 0::2], part[..., 1::2])
        rotated = (a * cos - b * sin, b * cos + a * sin)
        part.copy_(torch.cat(rotated, -1) if neox else torch.stack(rotated, -1).flatten(-2))


@peer
def grouped_topk(
    logits: Tensor,
    k: int,
    groups: int,
    keep: int,
    bias: Tensor | None = None,
    scoring: str = "sigmoid",
    renormalize: bool = True,
    scale: float = 1,
) -> tuple[Tensor, Tensor]:
    scores = logits.float().sigmoid() if scoring == "sigmoid" else logits.float().softmax(-1)
    choices = scores if bias is None else scores + bias
    if keep < groups:
        by_group = torch.unflatten(choices, -1, (groups, -1))
        strength = by_group.amax(-1) if bias is None else by_group.topk(2).values.sum(-1)
        kept = strength.topk(keep, sorted=False).indices
        dropped = torch.ones_like(strength, dtype=torch.bool).scatter_(-1, kept, False)
        choices = by_group.masked_fill(dropped.unsqueeze(-1), -torch.inf).flatten(-2)
    ids = choices.topk(k, sorted=False).indices
    weights = scores.gather(-1, ids)
    if renormalize:
        weights = weights / weights.sum(-1, keepdim=True)
    return (weights if scale == 1 else weights * scale), ids.int()

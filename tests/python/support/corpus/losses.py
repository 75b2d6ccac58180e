"""Losses, and their gradients."""

import torch
import torch.nn.functional as F

from .family import FP16, FP32, doubles, family

IGNORED = -100


def logits_and_targets():
    targets = torch.randint(1000, (64,))
    targets[::8] = IGNORED
    return 2 * torch.randn(64, 1000), targets


@family(logits_and_targets)
def cross_entropy(logits, targets):
    return F.cross_entropy(logits.double(), targets)


def row_losses(logits, targets, classes=1000):
    picked = logits.gather(1, targets.clamp(min=0)[:, None])[:, 0]
    return (logits[:, :classes].float().logsumexp(-1) - picked) * (targets != IGNORED)


@cross_entropy.right
def from_rounded_rows(logits, targets):
    rows = F.cross_entropy(logits, targets, reduction="none")
    return rows.sum() / (targets != IGNORED).sum()


@cross_entropy.right
def from_logsumexp(logits, targets):
    return row_losses(logits, targets).sum() / (targets != IGNORED).sum()


@cross_entropy.wrong
def counts_ignored_rows(logits, targets):
    return row_losses(logits, targets).mean()


@cross_entropy.wrong(only=[FP32])
def loses_the_last_classes(logits, targets):
    return row_losses(logits, targets, 992).sum() / (targets != IGNORED).sum()


def leaf_and_targets():
    logits, targets = logits_and_targets()
    return logits.requires_grad_(), targets


@family(leaf_and_targets)
def cross_entropy_backward(logits, targets):
    return torch.autograd.grad(F.cross_entropy(logits.double(), targets, reduction="sum"), logits)


@cross_entropy_backward.right
def softmax_less_one_hot(logits, targets, smoothing=0.0):
    one_hot = targets[:, None] == torch.arange(1000, device=targets.device)
    wanted = one_hot * (1 - smoothing) + smoothing / 1000
    gradient = (logits.detach().float().softmax(-1) - wanted) * (targets != IGNORED)[:, None]
    return gradient.to(logits.dtype)


@cross_entropy_backward.right
def through_autograd(logits, targets):
    F.cross_entropy(logits, targets, reduction="sum").backward()


@cross_entropy_backward.wrong
def smooths_the_labels(logits, targets):
    return softmax_less_one_hot(logits, targets, 0.001)


@cross_entropy_backward.wrong
def ignores_no_row(logits, targets):
    return softmax_less_one_hot(logits, targets.clamp(min=0))


@family(lambda: torch.randn(2, 32, 512).unbind())
def divergence(student, teacher):
    student, teacher = (each.log_softmax(-1) for each in doubles(student, teacher))
    return F.kl_div(student, teacher, reduction="none", log_target=True).sum(-1)


@divergence.right
def cross_entropy_less_entropy(student, teacher):
    p = teacher.float().softmax(-1)
    return ((p * p.log()).sum(-1) - (p * student.float().log_softmax(-1)).sum(-1)).to(student)


@divergence.wrong
def reversed_direction(student, teacher):
    return cross_entropy_less_entropy(teacher, student)


@family(lambda: (3 * torch.randn(64, 256), torch.rand(64, 256)))
def binary_cross_entropy(logits, labels):
    return F.binary_cross_entropy_with_logits(*doubles(logits, labels), reduction="none")


@binary_cross_entropy.right
def stable_form(logits, labels):
    x = logits.float()
    return (x.relu() - x * labels + (1 + (-x.abs()).exp()).log()).to(logits.dtype)


@binary_cross_entropy.wrong
def clamps_the_logits(logits, labels):
    return stable_form(logits.clamp(-8, 8), labels)


@family(lambda: torch.randn(2, 65_536).unbind())
def squared_error(x, y):
    return F.mse_loss(*doubles(x, y))


@squared_error.right
def sums_of_blocks(x, y):
    return (x - y).float().square().view(-1, 256).sum(-1).cumsum(0)[-1] / len(x)


@squared_error.wrong(only=[FP32, FP16])
def loses_the_last_blocks(x, y):
    return (x - y)[:-1024].float().square().sum() / len(x)

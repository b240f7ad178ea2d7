"""Plain torch that several wrappers use."""

import torch
from torch.nn import functional


def with_gradients(function, upstream, *inputs):
    """The output, and each input's gradient. A backward kernel may overwrite what it is given."""
    with torch.enable_grad():
        leaves = [each.detach().clone().requires_grad_() for each in inputs]
        output = function(*leaves)
        return output.detach(), *torch.autograd.grad(output, leaves, upstream.clone())


def rotated(x, cos, sin):
    first, second = x.chunk(2, -1)
    return torch.cat([first * cos - second * sin, second * cos + first * sin], -1)


def delta_rule_inputs(*shape):
    q, k = (functional.normalize(torch.randn(shape), dim=-1).half() for _ in range(2))
    gate, beta = functional.logsigmoid(torch.randn(shape[:-1])), torch.randn(shape[:-1]).sigmoid()
    return [q, k, torch.randn(shape).half(), gate, beta.half()]


def gated_delta_rule(q, k, v, gate, beta):
    dtype = v.dtype
    q, k, v, gate, beta = (each.float() for each in (q, k, v, gate, beta))
    state = q.new_zeros(q.shape[0], q.shape[2], q.shape[3], v.shape[3])
    outputs = []
    for step in range(q.shape[1]):
        key = k[:, step, :, :, None]
        state = state * gate[:, step, :, None, None].exp()
        change = (v[:, step] - (state * key).sum(-2)) * beta[:, step, :, None]
        state = state + key * change[:, :, None]
        outputs.append((state * q[:, step, :, :, None]).sum(-2))
    return (torch.stack(outputs, 1) * q.shape[-1] ** -0.5).to(dtype)

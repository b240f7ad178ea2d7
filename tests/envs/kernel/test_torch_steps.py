"""Counting the products of torch's operators."""

import pytest

pytestmark = pytest.mark.framework


@pytest.mark.parametrize(
    ("name", "shapes", "products"),
    [
        ("mm", [(8, 16), (16, 4)], 512),
        ("addbmm", [(8, 4), (2, 8, 16), (2, 16, 4)], 1024),
        ("addmm_", [(8, 4), (8, 16), (16, 4)], 512),
        ("_addmm_activation", [(4,), (8, 16), (16, 4)], 512),
        ("_scaled_dot_product_flash_attention_for_cpu", [(1, 2, 8, 4)] * 3, 1024),
        ("mse_loss", [(8, 16), (8, 16)], 0),
        ("addcmul_", [(8, 16)] * 3, 0),
    ],
)
def test_an_operators_products_are_counted_whatever_its_name(name, shapes, products):
    torch = pytest.importorskip("torch")
    from rewardbox_envs.kernel.exchange import torch_steps, wire

    op, args = getattr(torch.ops.aten, name).default, [torch.rand(shape) for shape in shapes]
    assert torch_steps.products_of(op, args, {}, wire.tensors_in(op(*args))) == products

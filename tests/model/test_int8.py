import pytest
import torch

from skillrag.errors import SkillRagError
from skillrag.model import int8
from skillrag.model.loading import load

pytestmark = pytest.mark.skipif(not int8.available(), reason="needs torch's x86 int8 kernel")


@pytest.mark.parametrize("width", [256, 72])
def test_a_layer_stays_close_despite_outliers_and_ignores_its_batch(width):
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(64, width), torch.randn(64), torch.randn(20, width)
    inputs[:, 5] *= 500
    inputs[3] *= 100
    layer = int8.Int8Linear(int8.quantise(weight, inputs.abs().amax(0)))
    layer.bias = bias
    inputs[0, 5] = 0
    exact, outputs = inputs @ weight.T + bias, layer(inputs)
    assert ((outputs - exact).norm(dim=1) / exact.norm(dim=1)).max() < 0.03
    torch.testing.assert_close(layer(inputs[:1]), outputs[:1], rtol=1e-4, atol=1e-4)


def test_converted_weights_are_kept_and_damage_is_named(tiny, home):
    seen = []
    for _ in range(2):
        load(tiny["gemma2"], "int8", seen.append)
    assert sum("Converting" in progress.doing for progress in seen) == 1
    (stored,) = (home / "weights").glob("*.safetensors")
    stored.write_bytes(stored.read_bytes()[:1000])
    with pytest.raises(SkillRagError, match=r"damaged .*: delete it"):
        load(tiny["gemma2"], "int8")

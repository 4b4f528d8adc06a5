"""Every way of writing one sum must give the report of `x + f(x)`, or say that it could not."""

import copy
from dataclasses import asdict

import pytest
import torch
import torch.nn.functional as F
from helpers import Wired
from torch import nn
from torch.ao import quantization
from torch.ao.nn.quantized import FloatFunctional

from skipnb import audit, models

pytestmark = pytest.mark.filterwarnings("ignore:.*(deprecated|jit|quant)")


def numbers(report):
    return [[v for v in asdict(skip).values() if isinstance(v, float)] for skip in report.skips]


def assert_same(report, expected, tolerance=1e-4):
    assert len(report.skips) == len(expected.skips) > 0
    for ours, theirs in zip(numbers(report), numbers(expected), strict=True):
        assert ours == pytest.approx(theirs, rel=tolerance, abs=1e-5)


class FusedAdd(torch.autograd.Function):
    forward = staticmethod(lambda _, a, b: a + b)
    backward = staticmethod(lambda _, gradient: (gradient, gradient))


def hidden(m, x):
    return m.f[:2](x)


ROWS, ONE = torch.arange(5), torch.ones(4)
SPELLINGS = {
    "addcmul": lambda m, x: torch.addcmul(x, 2 * ONE, m.f(x), value=0.5),
    "addcmul by name": lambda m, x: torch.addcmul(input=x, tensor1=ONE, tensor2=m.f(x)),
    "addcmul of the shortcut": lambda m, x: m.f(x).addcmul(x, ONE),
    "addcmul in place": lambda m, x: x.addcmul_(ONE, m.f(x)),
    "addcdiv": lambda m, x: x.addcdiv(m.f(x), ONE),
    "addmm": lambda m, x: torch.addmm(x, m.f(x), torch.eye(4)),
    "addmm with beta": lambda m, x: torch.addmm(x / 2, m.f(x), torch.eye(4), beta=2),
    "baddbmm": lambda m, x: torch.baddbmm(x[None], m.f(x)[None], torch.eye(4)[None])[0],
    "a linear layer's bias": lambda m, x: F.linear(m.f(x), torch.eye(4), x),
    "index_add": lambda m, x: x.index_add(0, ROWS, m.f(x)),
    "scatter_add": lambda m, x: x.scatter_add(0, ROWS[:, None].expand(5, 4), m.f(x)),
    "stack and sum": lambda m, x: torch.stack([x, m.f(x)]).sum(0),
    "stack last": lambda m, x: torch.sum(torch.stack((m.f(x), x), dim=-1), dim=2),
    "stack and mean": lambda m, x: 2 * torch.stack([x, m.f(x)], 1).mean(1, keepdim=True)[:, 0],
    "rsub": lambda m, x: torch.rsub(-m.f(x), x),
    "foreach": lambda m, x: torch._foreach_add([x], [m.f(x)])[0],
    "aten": lambda m, x: torch.ops.aten.add.Tensor(x, m.f(x)),
    "aten in place": lambda m, x: torch.ops.aten.add_.Tensor(m.f(x), x),
    "float functional": lambda m, x: m.adder.add(x, m.f(x)),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_each_spelling_gives_the_plain_sums_report(name):
    model, x = Wired(lambda m, x: x + m.f(x)), torch.randn(5, 4)
    expected, output = audit(model, x), model(x)
    model.wiring, model.adder = SPELLINGS[name], FloatFunctional()
    torch.testing.assert_close(model(x.clone()), output)
    report = audit(model, x)
    if name == "baddbmm":  # a stream of tokens, which has medians
        assert report.skips[0].branch_cut == pytest.approx(expected.skips[0].branch_cut)
    else:
        assert_same(report, expected)
    with report.cut(model, 0):
        torch.testing.assert_close(model(x.clone()), x)


def test_sums_inside_a_function_a_relu_and_a_gate():
    x = torch.randn(5, 4)
    for wiring, kind in [
        (lambda m, x: FusedAdd.apply(x, m.f(x)), "add"),
        (lambda m, x: torch._add_relu(x, m.f(x)), "add"),
        (lambda m, x: torch.addmm(x, hidden(m, x), m.f[2].weight.T), "add"),
        (lambda m, x: torch.addcmul(x, m.g(x).sigmoid(), m.f(x)), "gate"),
    ]:
        assert [skip.kind for skip in audit(Wired(wiring), x).skips] == [kind]


@torch.library.custom_op("reader::add_norm", mutates_args=())
def add_norm(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return F.layer_norm(a + b, [4])


def scripted_add(a, b):
    return a + b


@pytest.mark.parametrize(
    ("wiring", "named"),
    [
        (lambda m, x: add_norm(x, m.f(x)), "add_norm"),
        (lambda m, x: torch.jit.script(scripted_add)(x, m.f(x)), "compiled code"),
        (lambda m, x: torch.maximum(x, m.f(x)), "maximum"),
        (lambda m, x: torch.einsum("snc->nc", torch.stack([x, m.f(x)])), "stack"),
    ],
)
def test_what_cannot_be_read_is_named_and_never_called_no_skip(wiring, named):
    text = str(audit(Wired(wiring), torch.randn(5, 4)))
    assert named in text and "no skip connections" not in text


@pytest.mark.parametrize("decomposed", [False, True])
def test_an_exported_resnet_has_the_originals_report(decomposed):
    model, x = models.cifar_resnet(8, shortcut="B").eval(), torch.randn(2, 3, 8, 8)
    program = torch.export.export(model, (x,))
    exported = (program.run_decompositions() if decomposed else program).module()
    report = audit(exported, x)
    assert_same(report, audit(model, x), 1e-3)
    assert [skip.name for skip in report.skips] == [f"body.{i}.branch" for i in range(3)]
    with pytest.raises(ValueError, match=r"\.module\(\)"):
        audit(program, x)


def test_a_model_on_its_way_to_quantisation_is_audited_until_it_is_converted():
    block = Wired(lambda m, x: m.adder.add_relu(x, m.f(x)))
    block.adder = FloatFunctional()
    model = nn.Sequential(quantization.QuantStub(), block, copy.deepcopy(block))
    x = torch.randn(5, 4)
    model.qconfig = quantization.get_default_qat_qconfig()
    for stage in (model, quantization.prepare(model), trained := quantization.prepare_qat(model)):
        assert [skip.name for skip in audit(stage, x).skips] == ["1.adder", "2.adder"]
    trained(x)
    with pytest.raises(ValueError, match="quantised"):
        audit(quantization.convert(trained.eval()), x)

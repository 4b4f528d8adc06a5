import pytest
import torch
from torch import nn

from skipnb import models, probes
from skipnb.datasets import Data, alphabet, encode, load
from skipnb.models.hyper import sinkhorn
from skipnb.models.recurrent import DeepTransition, SequenceDropout
from skipnb.models.transformer import STREAMS


def test_the_penn_treebank_network_has_the_papers_size():
    with torch.device("meta"):
        model = models.recurrent_lm(10, vocabulary=10_000, width=830, tied=True)
    assert probes.count_parameters(model) == 23_482_400


def test_an_ungated_transition_of_depth_one_is_torchs_rnn():
    ours, theirs = DeepTransition(3, 5, 1, None, 0), nn.RNN(3, 5, batch_first=True)
    ours.entry.weight, ours.layers[0].weight = theirs.weight_ih_l0, theirs.weight_hh_l0
    ours.layers[0].bias.data = theirs.bias_ih_l0 + theirs.bias_hh_l0
    x = torch.randn(2, 7, 3)
    torch.testing.assert_close(ours(x), theirs(x)[0])


def test_variational_dropout_keeps_one_mask_through_time():
    masks = SequenceDropout(0.5)(torch.ones(3, 6, 40))
    assert (masks == masks[:, :1]).all() and not torch.equal(masks[0], masks[1])
    cell, seen = DeepTransition(2, 40, 2, 0.0, 0.5), []
    cell.layers[1].register_forward_pre_hook(lambda _, inputs: seen.append(inputs[0] == 0))
    cell(torch.randn(3, 5, 2))
    assert seen[0].any() and all(torch.equal(mask, seen[0]) for mask in seen)


@pytest.mark.parametrize(
    "build",
    [
        *(lambda s=s: models.transformer_lm(2, vocabulary=9, stream=s) for s in STREAMS),
        *(lambda c=c: models.recurrent_lm(2, vocabulary=9, cell=c) for c in ("highway", "lstm")),
    ],
)
def test_no_model_sees_the_future(build):
    model, codes = build(), torch.randint(8, (2, 6))
    for weight in model.parameters():
        nn.init.normal_(weight, std=0.3)
    changed = codes + (torch.arange(6) == 3)
    differs = (model(codes) != model(changed)).any(2).all(0)
    assert differs.tolist() == [False] * 3 + [True] * 3


@pytest.mark.parametrize("stream", ["pre-ln", "post-ln"])
def test_a_layer_is_torchs_encoder_layer(stream):
    body = models.transformer_lm(1, vocabulary=9, stream=stream, width=8).body
    theirs = nn.TransformerEncoderLayer(
        8, 2, 32, 0, batch_first=True, norm_first=stream == "pre-ln"
    )
    read, write, first, second = (m for m in body.modules() if isinstance(m, nn.Linear))
    theirs.self_attn.in_proj_weight, theirs.self_attn.in_proj_bias = read.weight, read.bias
    theirs.self_attn.out_proj, theirs.linear1, theirs.linear2 = write, first, second
    x, mask = torch.randn(2, 5, 8), nn.Transformer.generate_square_subsequent_mask(5)
    torch.testing.assert_close(body(x), theirs(x, mask))


def test_free_hyper_connections_start_as_the_pre_ln_network():
    outputs = []
    for stream in ("pre-ln", "hyper"):
        torch.manual_seed(0)
        outputs.append(models.transformer_lm(3, vocabulary=9, stream=stream)(torch.arange(9)[None]))
    torch.testing.assert_close(*outputs)


def test_sinkhorn_is_doubly_stochastic():
    matrix = sinkhorn(torch.randn(4, 4) + 500)
    torch.testing.assert_close(torch.stack([matrix.sum(0), matrix.sum(1)]), torch.ones(2, 4))


def test_text_windows_predict_the_next_character_and_the_test_part_is_unseen():
    text = load(Data("text-sample", size=40))
    decoded = [
        "".join(alphabet()[c] for c in part.flatten())
        for part in (text.train_x[:9], text.test_x[:9])
    ]
    assert "Call me Ishmael" in decoded[0]
    assert torch.equal(text.train_x.flatten()[1:], text.train_y.flatten()[:-1])
    assert decoded[1] not in "".join(alphabet()[c] for c in text.train_x.flatten().tolist())
    with pytest.raises(ValueError, match="never uses"):
        encode("§")

"""Models that we did not write, in their own library. The counts are from reading their code."""

import pytest
import torch
import transformers as hf

from skipnb import audit

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
SMALL |= {"intermediate_size": 32, "vocab_size": 100}
CODES = torch.arange(5, 19).view(2, 7)
TEXT = {"input_ids": CODES, "attention_mask": (CODES < 17).long()}
IMAGE = {"pixel_values": torch.linspace(-9, 9, 3 * 64 * 64).sin().view(1, 3, 64, 64)}
STAGES = {"hidden_sizes": [16] * 4, "depths": [1, 1, 2, 1]}


def count(model, inputs):
    report = audit(model.eval(), cuts=False, **inputs)
    assert {skip.kind for skip in report.skips} == {"add"}
    return len(report.skips)


@pytest.mark.parametrize(
    ("name", "inputs", "skips"),
    [
        ("microsoft/resnet-18", IMAGE, 8),
        ("microsoft/resnet-50", IMAGE, 16),
        ("distilbert/distilgpt2", TEXT, 12),
    ],
)
def test_from_the_hub(name, inputs, skips):
    try:
        model = hf.AutoModel.from_pretrained(name, use_safetensors=True)
    except OSError as error:
        pytest.skip(f"{name} could not be fetched: {error}")
    assert count(model, inputs) == skips


@pytest.mark.parametrize(
    ("family", "options", "inputs", "skips"),
    [
        ("resnet", {"layer_type": "basic", "depths": [2, 2, 2, 2]}, IMAGE, 8),
        ("gpt2", {"n_embd": 32, "n_layer": 6, "n_head": 2}, TEXT, 12),
        ("bert", SMALL, TEXT, 4),
        ("roberta", SMALL, TEXT, 4),
        ("albert", SMALL, TEXT, 4),
        ("llama", SMALL, TEXT, 4),
        ("gpt_neox", SMALL, TEXT, 2),  # attention and feed-forward share one skip
        (
            "t5",
            {"d_model": 16, "d_ff": 16, "num_layers": 2},
            TEXT | {"decoder_input_ids": CODES},
            10,
        ),
        ("vit", SMALL | {"image_size": 64}, IMAGE, 4),
        ("convnext", STAGES, IMAGE, 5),
        ("regnet", STAGES | {"groups_width": 8}, IMAGE, 5),  # with squeeze-and-excitation
        ("mobilenet_v2", {}, IMAGE, 10),
        (
            "swin",
            {"embed_dim": 8, "depths": [2, 2], "num_heads": [1, 2], "window_size": 4},
            IMAGE,
            8,
        ),
    ],
)
def test_untrained_families(family, options, inputs, skips):
    config = hf.AutoConfig.for_model(family, **options)
    assert count(hf.AutoModel.from_config(config, attn_implementation="eager"), inputs) == skips

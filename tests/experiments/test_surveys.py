"""The surveys' instruments, on tiny untrained transformers, against the library's own outputs."""

import copy
import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import ROOT, tiny_transformer
from scipy.stats import ttest_rel

from skipnb import SkipnbError
from skipnb.experiments.stream import CLAIMS, SURVEYS, published

TOKENS = torch.arange(5, 19).view(2, 7)


@pytest.fixture(params=["gpt2", "llama"])
def model(request):
    torch.manual_seed(0)
    return tiny_transformer(request.param, use_cache=False).requires_grad_(False)


def test_the_streams_the_lens_and_the_loss_are_the_librarys(model):
    theirs = model(TOKENS, labels=TOKENS, output_hidden_states=True)
    stream = published.streams(model, TOKENS)
    torch.testing.assert_close(stream[:-1], torch.stack(theirs.hidden_states[:-1]))
    torch.testing.assert_close(published.lens(model, stream[-1]), theirs.logits)
    torch.testing.assert_close(published.passage_losses(theirs.logits, TOKENS).mean(), theirs.loss)


def test_rearranging_is_like_moving_the_weights_and_is_undone(model):
    order, intact, moved = [0, 2, 2, 1], model(TOKENS).logits, copy.deepcopy(model)
    for layer, place in zip(published.layers_of(moved), order, strict=True):
        layer.load_state_dict(published.layers_of(model)[place].state_dict())
    with published.rearranged(model, order):
        torch.testing.assert_close(model(TOKENS).logits, moved(TOKENS).logits)
        assert not torch.equal(model(TOKENS).logits, intact)
    assert torch.equal(model(TOKENS).logits, intact)


def test_the_texts_that_choose_and_those_that_score_are_apart():
    choosing, scoring = published.novel_passages(0, 12), published.novel_passages(1, 24)
    assert len({*choosing, *scoring, *published.modern_passages()}) == 12 + 24 + 24


def test_a_survey_is_measured_once_and_a_bad_record_is_named(tmp_path):
    measured = iter([{"passages": {"intact": torch.tensor([1 / 3, 2.0])}}])
    survey = replace(SURVEYS["gpt2"], measure=lambda _: next(measured))
    path = survey.record(tmp_path)
    assert survey.record(tmp_path) == path
    assert survey.recorded(root=tmp_path)["passages"]["intact"].tolist() == [0.33333, 2]
    for content, message in (("{", "damaged"), ("[]", "damaged"), ('{"format": 2}', "newer")):
        path.write_text(content)
        with pytest.raises(SkipnbError, match=message):
            survey.recorded(root=tmp_path)


def test_a_claims_interval_is_a_paired_t_interval_over_passages():
    (claim,) = (claim for claim in CLAIMS if claim.id == "prune-beats-shortgpt")
    rows = json.loads(claim.experiment.path(ROOT / "data/records").read_bytes())["results"][
        "passages"
    ]
    test = ttest_rel(*(np.array(rows[method])[:, 1] for method in ("ShortGPT", "prune")))
    line = claim.judge()
    found = np.log(10) * np.array([line["interval"][end] for end in ("low", "high")])
    assert found == pytest.approx(test.confidence_interval(), abs=1e-3)
    assert "24 held-out passages" in line["sample"]

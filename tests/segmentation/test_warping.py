from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from skipnb.segmentation import warping_error
from skipnb.segmentation.warping import warped


def drawn(rows):
    return np.array([[pixel == "#" for pixel in row] for row in rows.split()])


def topology(mask):
    """Objects, joined through edges, and parts of the background, joined through corners too."""
    return ndimage.label(mask)[1], ndimage.label(~np.pad(mask, 1), np.ones((3, 3)))[1]


@pytest.mark.parametrize(
    ("true", "guess", "pixels"),
    [
        pytest.param("##.. ##.. ....", ".... .### .###", 0, id="moved and grown"),
        pytest.param("##.## ##.## ##.##", "###.# ###.# ###.#", 0, id="a gap moved"),
        pytest.param("##.## ##.## ##.##", "##### ##### #####", 3, id="a merger: the gap's length"),
        pytest.param("#...# #...#", "##### #####", 2, id="a wide gap counts as a thin one"),
        pytest.param("##.## ##.## ##.##", "##.## ##### ##.##", 1, id="a bridge"),
        pytest.param("##### ##### #####", "##.## ##.## ##.##", 1, id="a split: one pixel joins"),
        pytest.param("### ### ###", "... ... ...", 1, id="a missed object shrinks to a pixel"),
        pytest.param("... ... ...", "##. ##. ...", 4, id="an invented object counts whole"),
        pytest.param("### ### ###", "### #.# ###", 1, id="an invented hole"),
        pytest.param("#### #..# #..# ####", "#### #### #### ####", 1, id="a filled hole"),
        pytest.param("#. .#", "## .#", 1, id="corners do not join objects"),
    ],
)
def test_cases_worked_by_hand(true, guess, pixels):
    true, guess = drawn(true), drawn(guess)
    assert warping_error(guess, true) == pixels / true.size


def test_a_pixel_flips_exactly_if_that_keeps_the_topology():
    for pixels in product((False, True), repeat=9):
        true = np.reshape(pixels, (3, 3))
        guess = true ^ drawn("... .#. ...")
        assert (warping_error(guess, true) == 0) == (topology(true) == topology(guess)), true


@pytest.mark.parametrize("order", "CF")
def test_warping_keeps_the_topology_and_spoils_no_right_pixel(order):
    noise = np.random.default_rng(0).normal(size=(2, 61, 80))
    true, guess = (np.asarray(ndimage.gaussian_filter(n, 1.5) > 0, order=order) for n in noise)
    before, moved = true.copy(), warped(true, guess)
    assert topology(moved) == topology(true) != topology(guess)
    assert (moved == guess)[true == guess].all() and np.array_equal(true, before)
    assert 0 < warping_error(guess, true) < (true != guess).mean() / 2
    assert np.array_equal(warped(moved, guess), moved)


def test_masks_of_two_shapes_are_refused():
    with pytest.raises(ValueError, match="two masks of height × width"):
        warping_error(np.zeros((2, 3)), np.zeros((3, 2)))

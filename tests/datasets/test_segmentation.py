"""Images and masks, saved in the ways that people save them."""

import imagecodecs
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, ImageOps
from scipy import ndimage

from skipnb import SkipnbError
from skipnb.datasets import Data, Splits, load, load_segmentation, load_splits, read_image
from skipnb.datasets.masks import parted

COLOUR = np.random.default_rng(0).integers(0, 256, (33, 47, 3), np.uint8)
GREY = COLOUR[..., 0].copy()
MASK = np.zeros((33, 47), np.uint8)
MASK[5:20, 10:30] = 1
THREE = MASK.copy()
THREE[22:, 33:] = 2


def pil(array, mode=None, **options):
    return lambda path: Image.fromarray(array).convert(mode).save(path, **options)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def painted(mask, *colours):
    return np.array(colours, np.uint8)[mask]


def indexed(indices, palette):
    def save(path):
        image = Image.fromarray(indices)
        image.putpalette(np.ravel(palette).tolist())
        image.save(path)

    return save


@pytest.fixture
def read(tmp_path):
    def read(images=None, masks=None, **options):
        defaults = {"images": {"a.png": pil(GREY)}, "masks": {"a.png": pil(MASK)}}
        for folder, files in (("images", images), ("masks", masks)):
            (tmp_path / folder).mkdir(exist_ok=True)
            for name, save in (files or defaults[folder]).items():
                save(tmp_path / folder / name)
        return load_segmentation(tmp_path / "images", str(tmp_path / "masks"), **options)

    return read


@pytest.mark.parametrize(
    ("name", "save", "pixels"),
    [
        ("a.png", pil(GREY), GREY),
        ("a.PNG", pil(GREY, "RGB"), GREY),
        ("a.png", pil(GREY, "RGBA"), GREY),
        ("a.png", pil(GREY, "LA"), GREY),
        ("a.png", pil(GREY, "P"), GREY),
        ("a.png", pil(GREY.astype(np.uint16) * 257), GREY),
        ("a.bmp", pil(GREY), GREY),
        ("a.tif", pil(GREY, compression="tiff_lzw"), GREY),
        ("a.tif", pil(GREY, "P"), GREY),
        ("a.TIFF", tiff(GREY.astype(np.uint16) * 257, byteorder=">"), GREY),
        ("a.tif", tiff(GREY / 255), GREY),
        ("a.tif", tiff(255 - GREY, photometric="miniswhite"), GREY),
        ("a.png", pil(COLOUR), COLOUR),
        ("a.tif", pil(COLOUR, "RGBA"), COLOUR),
        ("a.tif", pil(COLOUR, "CMYK"), COLOUR),
        ("a.tif", tiff(COLOUR.astype(np.uint16) * 257), COLOUR),
        (
            "a.tif",
            tiff(COLOUR.transpose(2, 0, 1), photometric="rgb", planarconfig="separate"),
            COLOUR,
        ),
    ],
)
def test_equivalent_images_give_equal_tensors(read, name, save, pixels):
    (image,) = read({name: save}).images
    assert torch.equal(image, torch.tensor(np.atleast_3d(pixels)).permute(2, 0, 1) / 255)


def test_sixteen_bit_colour_keeps_its_low_bits(read):
    deep = COLOUR.astype(np.uint16) * 3
    (image,) = read({"a.png": lambda path: path.write_bytes(imagecodecs.png_encode(deep))}).images
    assert np.array_equal((65535 * image).round().permute(1, 2, 0), deep)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_photograph_stands_as_a_viewer_shows_it(tmp_path, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(COLOUR).save(tmp_path / "a.jpg", exif=exif)
    shown = np.array(ImageOps.exif_transpose(Image.open(tmp_path / "a.jpg")))
    assert torch.equal(read_image(tmp_path / "a.jpg"), torch.tensor(shown).permute(2, 0, 1) / 255)


@pytest.mark.parametrize(
    ("name", "save", "wanted"),
    [
        ("a.png", pil(MASK), MASK),
        ("a.png", pil(255 * MASK), MASK),
        ("a.png", pil(255 * MASK, "RGB"), MASK),
        ("a.png", pil(MASK > 0), MASK),
        ("a.png", pil(MASK.astype(np.uint16) * 65535), MASK),
        ("a.png", indexed(1 - MASK, [[255] * 3, [0] * 3]), MASK),
        ("a.png", indexed(255 * MASK, [[255 - n] * 3 for n in range(256)]), MASK),
        ("a.tif", tiff(255 * MASK, photometric="miniswhite"), MASK),
        ("a.tif", tiff(MASK, colormap=np.uint16([[0, 200] + [0] * 254] * 3)), MASK),
        ("a.png", pil(255 - 255 * MASK, transparency=255), MASK),
        ("a.png", indexed(THREE, [[0, 0, 0], [128, 0, 0], [0, 128, 0]]), THREE),
        ("a.gif", pil(255 * MASK), MASK),
        ("a.jpg", pil(255 * MASK), MASK),
        ("a.jpg", pil(255 * MASK, "RGB", quality=50), MASK),
        ("a.tif", pil(MASK > 0), MASK),
        ("a.tif", tiff(MASK > 0), MASK),
        ("a.tif", tiff(MASK.astype(np.float32)), MASK),
        ("a.tif", tiff(MASK.astype(np.int64)), MASK),
        ("a.png", pil(painted(MASK, (0, 0, 0), (255, 0, 0))), MASK),
        ("a.png", pil(painted(MASK, (255, 255, 255, 0), (0, 0, 0, 255))), MASK),
        ("a.png", pil(painted(MASK, (9, 9, 9, 0), (255, 0, 0, 128))), MASK),
        ("a.png", pil(THREE), THREE),
        ("a.png", pil(THREE.astype(np.uint16)), THREE),
        ("a.png", pil(painted(THREE, 0, 128, 255)), THREE),
        ("a.png", pil(painted(THREE, (0, 0, 0), (255, 0, 0), (0, 255, 0))), THREE),
    ],
)
def test_equivalent_masks_give_equal_classes(read, name, save, wanted):
    (mask,) = read(masks={name: save}).masks
    assert mask.dtype == torch.int64 and np.array_equal(mask, wanted)


def test_a_mixed_and_untidy_folder(read):
    stray = dict.fromkeys(["notes.txt", "._a.png", "Thumbs.db"], lambda path: path.write_text("x"))
    stray["old.png"] = lambda path: path.mkdir()
    images = {"a.png": pil(GREY), "b é.1.tif": pil(COLOUR[:9, :20])} | stray
    masks = {"a.tif": pil(MASK), "b é.1.png": pil(255 * MASK[:9, :20]), "c.png": pil(MASK)} | stray
    with pytest.warns(UserWarning, match="no image.*c.png"):
        pairs = read(images, masks)
    assert pairs.names == ["a", "b é.1"] and pairs.num_classes == 2
    assert [image.shape for image in pairs.images] == [(3, 33, 47), (3, 9, 20)]
    assert [mask.max() for mask in pairs.masks] == [1, 1]


def test_a_colour_means_one_class_in_every_file(read):
    green_only = painted(MASK, (0, 0, 0), (0, 255, 0))
    both = painted(THREE, (0, 0, 0), (0, 255, 0), (255, 0, 0))
    pairs = read(
        dict.fromkeys(["a.png", "b.png"], pil(GREY)), {"a.png": pil(green_only), "b.png": pil(both)}
    )
    assert np.array_equal(pairs.masks[0], 2 * MASK) and "(0, 255, 0) → class 2" in repr(pairs)


@pytest.mark.parametrize(
    ("masks", "message"),
    [
        ({"b.png": pil(MASK)}, "a.png has no mask"),
        ({"a_mask.png": pil(MASK), "a_edge.png": pil(MASK)}, "both fit a.png"),
        ({"a.png": pil(MASK[:, :40])}, "a.png has another size.*40 wide"),
        ({"a.png": pil(MASK), "a.tif": pil(MASK)}, "a.png and a.tif share a stem"),
        ({"a.png": lambda path: path.write_text("oops")}, "a.png cannot be read"),
        ({"a.png": lambda path: path.touch()}, "a.png cannot be read"),
        ({"a.png": pil(GREY)}, "a.png is ambiguous.*smoothed edges"),
        ({"a.png": pil(painted(THREE, 0, 254, 255))}, "a.png is ambiguous.*255 is nearly 254"),
        ({"a.png": pil(painted(THREE, 0, 1, 255))}, "a.png is ambiguous.*class number"),
        ({"a.png": pil(THREE + 1)}, "a.png is ambiguous.*no mask has a 0"),
        ({"a.png": pil(painted(MASK, (255, 255, 255), (255, 0, 0)))}, "a.png is ambiguous"),
        ({"a.png": indexed(THREE, [[0] * 3, [9] * 3, [9] * 3])}, "a.png gives two labels one"),
        ({"a.png": pil(painted(THREE, (0, 0), (0, 255), (99, 255)))}, "a.png has clear, black"),
        ({"a.png": pil(painted(THREE, (0, 0), (99, 60), (99, 255)))}, "a.png has several levels"),
        ({"a.jpg": pil(MASK)}, "a.jpg is a JPEG"),
        ({"a.jpg": pil(painted(THREE, 0, 60, 255))}, "a.jpg is a JPEG"),
        ({"a.tif": tiff(MASK / 2)}, "a.tif holds fractions"),
        ({"a.tif": tiff(MASK * np.nan)}, "a.tif holds NaN"),
        ({"a.tif": tiff(np.stack([MASK] * 5))}, "a.tif .* stack of 5 pages"),
        ({"a.txt": lambda path: path.touch()}, "masks holds no pictures"),
    ],
)
def test_a_doubtful_mask_is_refused_by_name(read, masks, message):
    with pytest.raises(SkipnbError, match=message):
        read(masks=masks)


def test_the_reader_can_say_what_the_values_mean(read):
    masks = {"a.png": pil(painted(THREE, (255, 255, 255), (255, 0, 0), (0, 0, 0)))}
    classes = {(255, 255, 255): 0, (255, 0, 0): 1, 0: 2}
    assert np.array_equal(read(masks=masks, classes=classes).masks[0], THREE)
    with pytest.raises(SkipnbError, match="a.png has the value 0, which"):
        read(masks=masks, classes={255: 0, (255, 0, 0): 1})
    with pytest.warns(UserWarning, match="touch in .*a.png are joined"):
        (joined,) = read(masks={"a.png": pil(GREY)}, classes="nonzero").masks
    assert np.array_equal(joined, GREY > 0)


def test_sixteen_bit_values_can_be_named_as_stored(read):
    masks = {"a.png": pil(MASK.astype(np.uint16) * 65535)}
    assert np.array_equal(read(masks=masks, classes={0: 1, 65535: 0}).masks[0], 1 - MASK)


def test_blank_masks_and_a_turned_photograph_get_a_warning(read):
    exif = Image.Exif()
    exif[274] = 3
    with pytest.warns(UserWarning, match="a.png is turned by its orientation tag"):
        read({"a.png": pil(GREY, exif=exif)})
    with pytest.warns(UserWarning, match="one class all over"):
        assert not read(masks={"a.png": pil(0 * MASK)}).masks[0].any()


def test_two_folders_that_number_their_classes_differently_make_no_split(read):
    three, two = (read(masks={"a.png": pil(m)}) for m in (painted(THREE, 0, 128, 255), 255 * MASK))
    for parts in ((three, two), (two, three)):
        with pytest.raises(ValueError, match="same `classes`"):
            Splits(*parts)
    assert Splits(three, read(masks={"a.png": pil(255 * MASK)}, classes=three.classes))


def test_touching_objects_are_parted_and_lone_ones_kept_whole():
    objects = np.array([[1, 1, 1, 2, 2, 2, 0, 3, 3]] * 2)
    assert parted(objects)[0].tolist() == [1, 1, 0, 0, 1, 1, 0, 1, 1]


def test_the_shipped_nuclei_have_disjoint_regions():
    splits = load_splits("nuclei-sample")
    (top,), (bottom,) = splits.train.masks, splits.test.masks
    assert (top.shape, bottom.shape) == ((320, 512), (192, 512))
    assert abs(ndimage.label(torch.cat([top, bottom]))[1] - 125) <= 1
    with pytest.raises(ValueError, match="Use load_splits"):
        load("nuclei-sample")
    with pytest.raises(ValueError, match="takes only"):
        Data("isbi2012", size=8)

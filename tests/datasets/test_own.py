"""The reader's folders and arrays: one set of pictures, stored in many ways."""

import os
import struct
import tempfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skipnb import SkipnbError, limits
from skipnb.datasets import Data, from_files, load
from skipnb.datasets.own import read_own


def pictures(seed=0, shape=(9, 7, 3), count=6):
    """Height × width × channels, as Pillow has them, in two classes."""
    images = np.random.default_rng(seed).integers(256, size=(count, *shape), dtype=np.uint8)
    return images, np.arange(count) % 2


def pillow(image):
    return Image.fromarray(image.squeeze(2) if image.shape[2] == 1 else image)


def turned(image, path, turn, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    pillow(image).transpose(turn).save(path.with_suffix(".png"), exif=exif)


WRITERS = {
    "png": lambda image, path: pillow(image).save(path.with_suffix(".png")),
    "upper case": lambda image, path: pillow(image).save(path.with_suffix(".BMP")),
    "wrong ending": lambda image, path: pillow(image).save(path.with_suffix(".jpg"), "PNG"),
    "webp": lambda image, path: pillow(image).save(path.with_suffix(".webp"), lossless=True),
    "opaque": lambda image, path: pillow(image).convert("RGBA").save(path.with_suffix(".png")),
    "16 bits": lambda image, path: tiff(image.astype(np.uint16) * 257, path),
    "floats": lambda image, path: tiff(image.astype(np.float32) / 255, path),
    "on its side": lambda image, path: turned(image, path, Image.Transpose.ROTATE_90, 6),
    "upside down": lambda image, path: turned(image, path, Image.Transpose.ROTATE_180, 3),
    "mirrored": lambda image, path: turned(image, path, Image.Transpose.FLIP_LEFT_RIGHT, 2),
}
PIXELS = {
    "bytes": lambda x: x,
    "float64": lambda x: x / 255,
    "float32": lambda x: (x / 255).astype(np.float32),
    "floats to 255": lambda x: x.astype(float),
    "int64": lambda x: x.astype(np.int64),
    "big-endian": lambda x: (x.astype(np.uint16) * 257).astype(">u2"),
    "Fortran": np.asfortranarray,
}
LAYOUTS = {
    "last": lambda x: x,
    "first": lambda x: x.transpose(0, 3, 1, 2),
    "squeezed": np.squeeze,
    "three channels": lambda x: np.broadcast_to(x, (*x.shape[:3], 3)),
}
LABELS = {
    "from 0": lambda y: y,
    "from 1": lambda y: y + 1,
    "2 and 10": lambda y: 2 + 8 * y,
    "signs": lambda y: 2.0 * y - 1,
    "column": lambda y: y[:, None],
    "one-hot": lambda y: np.eye(2)[y],
    "Boolean": lambda y: y == 1,
    "names": lambda y: np.array(["chat", "éléphant"])[y],
    "bytes": lambda y: np.array([b"a", b"b"])[y],
}


def tiff(image, path):
    kind = "rgb" if image.shape[2] == 3 else "minisblack"
    tifffile.imwrite(path.with_suffix(".TIF"), image.squeeze(), photometric=kind)


def folder(root, images, labels, writers=None, classes=("2", "10")):
    for place, (image, label) in enumerate(zip(images, labels, strict=True)):
        (root / classes[label]).mkdir(parents=True, exist_ok=True)
        WRITERS[writers[place] if writers else "png"](image, root / classes[label] / f"é {place}")
    return root


def npz(root, **arrays):
    np.savez(root / "mine.npz", **arrays)
    return root / "mine.npz"


def one_of(choices):
    return st.sampled_from(list(choices))


seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(5, 50), st.integers(5, 50), st.sampled_from([1, 3]))


@given(seeds, shapes, one_of(PIXELS), one_of(LAYOUTS), one_of(LABELS), st.permutations(range(6)))
def test_any_form_of_array_equals_the_folder(seed, shape, pixels, layout, labels, order):
    x, y = pictures(seed, shape)
    with tempfile.TemporaryDirectory() as root:
        arrays = {
            "images": LAYOUTS[layout](PIXELS[pixels](x[order])),
            "y": LABELS[labels](y[order]),
        }
        stored = from_files(npz(Path(root), **arrays))
        assert stored.name == from_files(folder(Path(root), x, y)).name


@given(seeds, st.lists(st.tuples(shapes, one_of(WRITERS)), min_size=4, max_size=7))
def test_mixed_sizes_formats_and_turns_equal_plain_files(seed, files):
    images = [pictures(seed + n, shape, 1)[0][0] for n, (shape, _) in enumerate(files)]
    labels, writers = np.arange(len(files)) % 2, [writer for _, writer in files]
    with tempfile.TemporaryDirectory() as root:
        mixed = from_files(folder(Path(root, "a"), images, labels, writers))
        plain = from_files(folder(Path(root, "b"), images[::-1], labels[::-1]))
    assert mixed.name == plain.name and mixed.train + mixed.test == len(files)
    assert mixed.channels == max(image.shape[2] for image in images)


@given(seeds, st.integers(0, 5), st.integers(0, 63))
def test_one_changed_pixel_is_another_data_set(seed, image, place):
    x, y = pictures(seed, (8, 8, 1))
    with tempfile.TemporaryDirectory() as root:
        before = from_files(npz(Path(root), x=x, y=y)).name
        x[image, place // 8, place % 8] ^= 1
        assert from_files(npz(Path(root), x=x, y=y)).name != before


@given(one_of([*WRITERS, "npz"]), st.floats(0, 1), st.binary(max_size=4), st.booleans())
def test_a_damaged_file_is_read_or_named_and_nothing_else(kind, where, junk, cut):
    x, y = pictures()
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        source = npz(root, x=x, y=y) if kind == "npz" else folder(root, x, y, [kind] * 6)
        path = source if kind == "npz" else min((root / "2").iterdir())
        whole = path.read_bytes()
        at = int(where * len(whole))
        path.write_bytes(whole[:at] + junk + (b"" if cut else whole[at + len(junk) :]))
        try:
            assert from_files(source).train == 4
        except SkipnbError as error:
            assert str(path) in str(error)


def test_the_pictures_and_their_classes_arrive_unchanged(tmp_path):
    x, y = pictures(shape=(8, 8, 3), count=20)
    own = from_files(folder(tmp_path, x, y))
    (train_x, train_y), (test_x, test_y) = (read_own(own.name, s) for s in ("train", "test"))
    found = zip([*train_x, *test_x], [*train_y, *test_y], strict=True)
    given_ = zip(x.transpose(0, 3, 1, 2).astype(np.uint16) * 257, y, strict=True)
    assert {(a.tobytes(), b) for a, b in found} == {(a.tobytes(), b) for a, b in given_}
    assert (own.classes, train_y.tolist(), test_y.tolist()) == (("2", "10"), [0, 1] * 8, [0, 1] * 2)
    once, thrice = load(own.name), load(Data(own.name, repeats=3))
    assert torch.equal(thrice.train_x, once.train_x.repeat(3, 1, 1, 1))


def test_a_photograph_is_shrunk_and_what_is_clear_is_white(tmp_path):
    for name, colour in (("clear", (0, 0, 0, 0)), ("red", (200, 0, 0, 255))):
        (tmp_path / name).mkdir()
        Image.new("RGBA", (300, 200), colour).save(tmp_path / name / "a.png")
        Image.new("RGBA", (20, 10), colour).save(tmp_path / name / "b.png")
    images, _ = read_own(from_files(tmp_path).name, "train")
    assert images.shape == (2, 3, 32, 32)
    assert (images[0] == 65535).all() and (images[1].T == [200 * 257, 0, 0]).all()


def test_standardised_and_flat_arrays(tmp_path):
    x, y = pictures(shape=(8, 8, 1), count=40)
    forms = (x, x.reshape(40, 64), (x - x.mean()) / x.std())
    assert len({from_files(npz(tmp_path, x=form, y=y)).name for form in forms}) == 1


def test_copies_of_a_picture_never_straddle_the_split(tmp_path):
    x, y = pictures(count=10)
    name = from_files(npz(tmp_path, x=x.repeat(3, 0), y=y.repeat(3))).name
    train, test = ({image.tobytes() for image in read_own(name, s)[0]} for s in ("train", "test"))
    assert len(train) == 8 and len(test) == 2 and not train & test


def test_the_readers_own_split_is_kept(tmp_path):
    x, y = pictures(count=10)
    folder(tmp_path / "set" / "Train", x[:4], y[:4])
    folder(tmp_path / "set" / "val", x[4:], y[4:])
    keras = from_files(
        npz(tmp_path, X_train=x[:4], y_train=y[:4], X_test=x[4:] / 255, y_test=y[4:])
    )
    assert (keras.train, keras.test, keras.name) == (4, 6, from_files(tmp_path / "set").name)


def tree(root, leaves):
    for seed, leaf in enumerate(leaves.split()):
        (root / leaf).mkdir(parents=True)
        for place, image in enumerate(pictures(seed, count=5)[0]):
            WRITERS["png"](image, root / leaf / str(place))
    return root


@pytest.mark.parametrize(
    ("leaves", "train", "test", "passed_over"),
    [
        ("archive/pets/a archive/pets/b", 8, 2, ()),
        ("training_set/a training_set/b test_set/a test_set/b", 10, 10, ()),
        ("s_train/s_train/a s_train/s_train/b s_test/x/a s_test/x/b pred", 10, 10, ("pred",)),
        ("train/a train/b val/a val/b test/unknown", 10, 10, ("test",)),
        ("train/a train/b test1", 8, 2, ("test1",)),
    ],
)
def test_downloads_as_they_unpack(tmp_path, leaves, train, test, passed_over):
    own = from_files(tree(tmp_path, leaves))
    assert (own.classes, own.train, own.test, own.passed_over) == (
        ("a", "b"),
        train,
        test,
        passed_over,
    )


@pytest.mark.parametrize(
    ("leaves", "message"),
    [
        ("train_images test_images", "no classes"),
        ("val/a val/b test/a test/b", "parts of a split"),
        ("train/a train/b other", "parts of a split"),
        ("a b all/a all/b", "would count as pictures of the class all"),
        (
            "a/images a/masks b/images b/masks",
            "parts of a split that hold the classes images, masks",
        ),
        ("a/train a/test b/train b/test", "parts of a split that hold the classes test, train"),
        ("train/a train/b test/a test/B", "'B' .* only in the test part"),
    ],
)
def test_a_layout_that_would_be_misread_is_refused(tmp_path, leaves, message):
    with pytest.raises(SkipnbError, match=message):
        from_files(tree(tmp_path, leaves))


def test_the_first_so_many_are_a_fair_sample(tmp_path):
    y = np.r_[np.zeros(2000), np.arange(500) % 100 + 1]
    own = from_files(npz(tmp_path, x=pictures(shape=(5, 5, 1), count=len(y))[0], y=y))
    first = read_own(own.name, "test")[1][:100]
    assert np.mean(first == 0) == pytest.approx(0.8, abs=0.03) and first.max() > 80
    assert own.notes == ("Always guessing the largest class gives 20.0% test error.",)


def test_a_leaking_or_partial_test_set_is_pointed_out(tmp_path):
    x, y = pictures()
    own = from_files(npz(tmp_path, x=x, y=y, x_test=x[::2], y_test=y[::2]))
    assert "Only 1 of the classes" in repr(own) and "3 of the test images are also" in repr(own)


def test_a_train_may_be_a_vehicle(tmp_path):
    own = from_files(folder(tmp_path, *pictures(), classes=("train", "bus")))
    assert own.classes == ("bus", "train")


def test_stray_files_change_nothing_and_are_reported(tmp_path):
    before = from_files(folder(tmp_path, *pictures()))
    for name in ("2/._a.png", "2/Thumbs.db", "2/a.heic", "a.txt", "__MACOSX/2/a.png", ".git/a"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"stray")
    (tmp_path / "10" / "more").mkdir()
    min((tmp_path / "10").glob("*.png")).rename(tmp_path / "10" / "more" / "moved.png")
    after = from_files(tmp_path)
    assert after.name == before.name
    assert sorted(after.passed_over) == [f"2{os.sep}a.heic", "a.txt"] and "a.txt" in repr(after)


def giant(path):
    """The header of a PNG of 10,000 × 10,000 pixels, without the pixels."""
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", 10_000, 10_000, 8, 0, 0, 0, 0), b"IDAT")
    framed = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(framed))


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("2/bad.jpg", lambda p: p.write_bytes(b"<html>"), "bad.jpg cannot be read as a picture"),
        ("2/bad.png", Path.touch, "bad.png cannot be read as a picture"),
        ("2/bad.png", giant, "bad.png has 100,000,000 pixels, and the limit is 64,000,000"),
        ("2/bad.tif", lambda p: tifffile.imwrite(p, np.full((8, 8), np.nan)), "bad.tif holds NaN"),
        ("2/bad.tif", lambda p: tifffile.imwrite(p, np.full((8, 8), -3.0)), "bad.tif has values"),
        ("cats", Path.mkdir, "cats is empty"),
        ("cats/a.png", lambda p: Image.new("L", (8, 8)).save(p), "cats. in .* no picture to train"),
    ],
)
def test_a_bad_file_or_class_is_named(tmp_path, name, write, message):
    folder(tmp_path, *pictures())
    (tmp_path / name).parent.mkdir(exist_ok=True)
    write(tmp_path / name)
    with pytest.raises(SkipnbError, match=message):
        from_files(tmp_path)


X, Y = pictures()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.where(Y[:, None, None, None], np.nan, X), "y": Y}, "NaN.* first in image 1"),
        ({"x": X, "y": Y / 2}, "NaN or fractions"),
        ({"x": X, "y": Y[:5]}, "6 images in x and 5 labels"),
        ({"x": X, "y": Y * 0}, "only the class 0"),
        ({"x": X, "y": np.ones((6, 2))}, "one label an image"),
        ({"x": X[:, :3], "y": Y}, r"the shape \(6, 3, 7, 3\)"),
        ({"x": X[:0], "y": Y[:0]}, "the shape"),
        ({"x": X.astype(object), "y": Y}, "Python objects"),
        ({"x": X, "labels": Y, "y": Y}, "ambiguous"),
        ({"x": X[..., :2], "y": Y}, "1 or 3 channels"),
        ({"x": X, "y": np.zeros((0, 2))}, "one label an image"),
        ({"x": X, "y": Y, "x_test": X / 99 - 1, "y_test": Y}, "different scales"),
        ({"x": X, "y": Y, "x_test": X, "y_test": Y - 1}, "only in the test part"),
        ({"a": X, "b": X, "c": Y}, "holds a, b, c. Name the arrays"),
        ({"x": X, "y": Y, "x_prueba": X[:4], "y_prueba": Y[:4]}, "would be lost, in y_prueba"),
        ({"x": X, "y": Y, "test_idx": Y[:2]}, "would be lost, in test_idx"),
        ({"x": X, "y": Y, "split": Y}, "would be lost, in split"),
        ({f"arr_{n}": a for n, a in enumerate((X, Y, X, Y))}, "would be lost, in arr_3"),
        ({"x": np.concatenate([X, X[..., :1]], 3), "y": Y}, "or 3 and alpha"),
    ],
)
def test_a_bad_array_is_named(tmp_path, arrays, message):
    with pytest.raises(SkipnbError, match=f"mine.npz.*{message}"):
        from_files(npz(tmp_path, **arrays))


@pytest.mark.parametrize("limit", ["IMAGES", "CLASSES", "PIXELS_TO_CLASSIFY", "BYTES"])
def test_each_limit_is_stated(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(SkipnbError, match="mine.npz has .*, and the limit is 1."):
        from_files(npz(tmp_path, x=X, y=Y))


@pytest.mark.parametrize(
    "names",
    [
        "training_images training_labels testing_images testing_labels",
        "Xtrain ytrain Xtest ytest",
        "trainX trainY devX devY",
        "train_pixels train_kind holdout_pixels holdout_kind",
        "photos species val_photos val_species",
    ],
)
def test_an_npz_keeps_its_split_under_any_names(tmp_path, names):
    parts = X[:4], Y[:4], X[4:], Y[4:]
    usual = dict(zip(["x_train", "y_train", "x_test", "y_test"], parts, strict=True))
    wanted = from_files(npz(tmp_path, **usual))
    extra = {"class_names": np.array(["a", "b"], object)}
    own = from_files(npz(tmp_path, **dict(zip(names.split(), parts, strict=True)), **extra))
    assert (own.name, own.train, own.passed_over) == (wanted.name, 4, ("class_names",))


def test_sets_keep_the_names_that_the_first_release_gave_them(tmp_path):
    """Their records are found by these names."""
    x, y = pictures(shape=(40, 50, 3))
    forms = x, x[:, :9, :9].astype(np.int16) * 8, (x[:, :9, :9] - 99.0) / 7
    assert [from_files(npz(tmp_path, x=form, y=y)).name for form in forms] == [
        "own-8b2e831e80f15e0f",
        "own-d05d415019a0f804",
        "own-2cd1c2dfe5739a77",
    ]


def test_a_lost_damaged_or_newer_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("SKIPNB_DATA", str(tmp_path))
    name = from_files(npz(tmp_path, x=X, y=Y)).name
    whole = (copy := tmp_path / "own" / f"{name}.npz").read_bytes()
    copy.write_bytes(whole[:600] + bytes(50) + whole[650:])
    with pytest.raises(SkipnbError, match=f"{name}.npz, the prepared copy .* damaged"):
        read_own(name, "train")
    np.savez(tmp_path / "own" / f"{name}.npz", format=2)
    with pytest.raises(SkipnbError, match="has format 2"):
        read_own(name, "train")
    with pytest.raises(SkipnbError, match="Give the same images to --data"):
        read_own("own-" + "0" * 16, "train")

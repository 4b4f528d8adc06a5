"""One labelled set of pictures, laid out in folders, zips and tables."""

import csv
import io
import shutil
import tempfile
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from skipnb import SkipnbError
from skipnb.cli import main
from skipnb.datasets import from_files

CLASSES = "chat", "hérisson", "zèbre"
PIXELS = np.random.default_rng(0).integers(256, size=(24, 12, 12), dtype=np.uint8)
ROWS = [(n, CLASSES[n % 3], n >= 18) for n in range(24)]  # number, class, and whether it tests


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def laid_out(root, place, rows=ROWS):
    for number, label, tests in rows:
        save(Path(root, place(number, label, tests)), PIXELS[number])
    return Path(root)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """The set's name without a split and with one, from arrays, which have no layout."""
    path, y = tmp_path_factory.mktemp("plain") / "a.npz", np.arange(24) % 3
    np.savez(path, x=PIXELS, y=y)
    whole = from_files(path).name
    np.savez(path, x_train=PIXELS[:18], y_train=y[:18], x_test=PIXELS[18:], y_test=y[18:])
    return whole, from_files(path).name


SPLITS = [
    ("", ""),
    ("train", "test"),
    ("TrainingData", "TestData"),
    ("trainset", "valset"),
    ("seg_train/seg_train", "seg_test/seg_test"),
    ("treino", "teste"),
    ("Train images", "prueba"),
    ("1-TRAINING", "2-Holdout"),
]
SPELLINGS = [str, str.upper, str.title, lambda name: unicodedata.normalize("NFD", name)]
STRAYS = ["meta/classes.txt", "README.md", ".cache/a.png", "__MACOSX/chat/._1.png", "notes.csv"]


@given(
    st.sampled_from(SPLITS),
    st.sampled_from(SPELLINGS),
    st.sampled_from(["", "archive", "a b/données"]),
    st.sampled_from(["", "images", "batch {}"]),
    st.sets(st.sampled_from(STRAYS)),
    st.booleans(),
)
def test_any_layout_of_folders_gives_the_same_set(
    plain, parts, spell, wrap, deeper, strays, zipped
):
    def place(n, label, tests):
        spelled = spell(label) if tests else label
        return Path(wrap, parts[tests], spelled, deeper.format(n), f"{n}.png")

    with tempfile.TemporaryDirectory() as name:
        root = laid_out(Path(name, "set"), place)
        for stray in strays:
            (root / wrap / stray).parent.mkdir(parents=True, exist_ok=True)
            (root / wrap / stray).write_text("stray")
        own = from_files(shutil.make_archive(Path(name, "z"), "zip", root) if zipped else root)
    assert (own.name, own.classes) == (plain[bool(parts[0])], CLASSES)


@given(
    st.sampled_from(["{}.png", "{}", "images/{}.png", "C:\\Users\\me\\images\\{}.PNG"]),
    st.sampled_from([("file", "label"), ("Nom", "Espèce"), None]),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.permutations(ROWS),
    st.tuples(st.booleans(), st.booleans(), st.booleans(), st.booleans()),
)
def test_any_form_of_table_gives_the_same_set(plain, spelling, head, mark, code, order, choices):
    split, indexed, swapped, direct = choices
    rows = [[spelling.format(n), label, "test" if t else "train"] for n, label, t in order]
    rows = [row[: 2 + split] for row in ([[*head, "part"]] if head else []) + rows]
    rows = [row[::-1] if swapped else row for row in rows]
    if indexed and head:
        rows = [["" if not n else n - 1, *row] for n, row in enumerate(rows)]
    rows = [["Our pictures", ""], [], *rows] if direct else rows
    csv.writer(text := io.StringIO(), delimiter=mark).writerows([*rows, []])
    with tempfile.TemporaryDirectory() as name:
        root = laid_out(name, lambda n, *_: f"images/{n}.png")
        (root / "labels.csv").write_bytes(text.getvalue().encode(code))
        own = from_files(root / "labels.csv" if direct else root)
    assert (own.name, own.classes, own.passed_over) == (plain[split], CLASSES, ())


def test_a_table_for_each_part_whose_pictures_share_names(tmp_path, plain):
    laid_out(tmp_path, lambda n, _, tests: f"{'test' if tests else 'train'}/{n % 18}.png")
    for name, wanted in (("train", False), ("test", True), ("sample_submission", True)):
        lines = [f"{n % 18}.png,{n % 3},{label},x{n}" for n, label, t in ROWS if t == wanted]
        (tmp_path / f"{name}.csv").write_text("\n".join(["id,label,label_name,by", *lines]))
    own = from_files(tmp_path)
    assert (own.name, own.passed_over) == (plain[1], ("sample_submission.csv",))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("f,label\n0,a\n1,b\n77,a\n88,b", "no picture, or several: 77, 88"),
        ("f,label\n0,a\n1,b\n0.png,b", "gives 0.png a second class"),
        ("f,age,site\n0,1,a\n1,1,b\n2,2,b", r"Which column .*\(age, site\)"),
        ("f,part\n0,train\n1,test", "no classes"),
        ("f,label\nx,a\ny,b", "no classes"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, table, message):
    (laid_out(tmp_path, lambda n, *_: f"{n}.png") / "a.csv").write_text(table)
    with pytest.raises(SkipnbError, match=message):
        from_files(tmp_path)


@pytest.mark.parametrize("parts", [("训练集", "测试集"), ("color", "grayscale"), ("val", "test")])
def test_parts_of_unknown_use_are_never_classes_unless_the_reader_says_so(tmp_path, plain, parts):
    laid_out(tmp_path, lambda n, label, tests: f"{parts[tests]}/{label}/{n}.png")
    with pytest.raises(SkipnbError, match="parts of a split that hold the classes chat, "):
        from_files(tmp_path)
    assert from_files(tmp_path, parts=parts).name == plain[1]
    assert from_files(tmp_path, parts=()).classes == tuple(sorted(parts))
    with pytest.raises(SkipnbError, match="parts names two folders"):
        from_files(tmp_path, parts=(parts[0], "other"))


def test_the_command_takes_parts_and_a_side(tmp_path, capsys):
    laid_out(tmp_path / "set", lambda n, label, tests: f"{'ab'[tests]}/{label}/{n}.png")
    run = ["run", "sparse-gates", "--data", str(tmp_path / "set"), "--out", str(tmp_path)]
    assert main([*run, "--parts", "a", "b", "--side", "8", "--jobs", "1"]) == 0
    assert "18 training and 6 test images, grey, 8×8" in capsys.readouterr().out


@pytest.mark.parametrize("tested", [CLASSES[:2], CLASSES[:1]])
def test_a_test_class_may_be_empty(tmp_path, tested):
    rows = [row for row in ROWS if not row[2] or row[1] in tested]
    laid_out(tmp_path, lambda n, label, t: f"{'test' if t else 'train'}/{label}/{n}.png", rows)
    (tmp_path / "test" / CLASSES[2]).mkdir()
    own = from_files(tmp_path)
    assert (own.classes, own.train, own.test) == (CLASSES, 18, 2 * len(tested))


@pytest.mark.parametrize(
    "folders",
    [("positive test", "negative test"), ("valid", "invalid"), ("trains/a", "trains/b", "bus/c")],
)
def test_a_class_may_sound_like_a_split(tmp_path, folders):
    laid_out(tmp_path, lambda n, *_: f"{folders[n % len(folders)]}/{n // len(folders)}.png")
    assert set(from_files(tmp_path).classes) == {name.split("/")[0] for name in folders}


@pytest.mark.parametrize(
    ("first", "second", "flat"),
    [
        ("Bilder/{n}", "Masken/{n}", True),
        ("train/x/{n}", "train/y/{n}_seg", True),
        ("noisy/{word}", "clean/{word}", False),
        ("cats/{n}", "cats/small/{n}", False),
    ],
)
def test_folders_of_the_same_names_are_not_classes(tmp_path, first, second, flat):
    for n, word in enumerate(["oak", "elm", "ash", "fir", "yew"]):
        other = (PIXELS[n] > 127).astype(np.uint8) if flat else PIXELS[n + 5]
        save(tmp_path / f"{first.format(n=n, word=word)}.png", PIXELS[n])
        save(tmp_path / f"{second.format(n=n, word=word)}.png", other)
        if first.startswith("cats"):
            save(tmp_path / f"dogs/{n}.png", PIXELS[n + 10])
    with pytest.raises(SkipnbError, match="hold the same file names"):
        from_files(tmp_path)


def test_a_class_of_pictures_that_cannot_be_read_is_not_passed_over(tmp_path):
    laid_out(tmp_path, lambda n, label, _: f"{label}/{n}.png")
    (tmp_path / "fox").mkdir()
    (tmp_path / "fox" / "IMG_1.HEIC").touch()
    with pytest.raises(SkipnbError, match="fox is empty of .png"):
        from_files(tmp_path)


def test_a_link_that_loops_is_passed_over(tmp_path, plain):
    laid_out(tmp_path, lambda n, label, _: f"{label}/{n}.png")
    (tmp_path / "chat" / "up").symlink_to(tmp_path)
    assert from_files(tmp_path).name == plain[0]


def test_every_damaged_file_is_named_at_once_in_a_zip_from_windows(tmp_path):
    root = laid_out(tmp_path / "set", lambda n, label, _: f"{label}/{n}.png")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for path in root.glob("*/*"):
            content = path.read_bytes()[: 90 if path.stem in ("0", "7", "23") else None]
            archive.writestr(f"{path.parent.name}\\{path.name}", content)
    with pytest.raises(SkipnbError) as refusal:
        from_files(tmp_path / "a.zip")
    named = [line.split("\\")[1].split(".png")[0] for line in str(refusal.value).splitlines()]
    assert sorted(named) == ["0", "23", "7"]

import csv
from xml.etree import ElementTree

from helpers import DIGITS, QUICK, invented, mlp, resnet

from skipnb.training import Config, Records


def labelled(note, lr=1, test_error=None):
    return None


def records(note="plain"):
    own = Config(labelled, {"note": note}, DIGITS, QUICK)
    return Records([invented(mlp(), test_error=0.25), invented(own), invented(resnet(3), loss=2.0)])


def test_every_row_has_every_column_and_no_name_hides_another():
    highway, own, residual = records().rows()
    assert list(highway) == list(own) == list(residual)
    assert (highway["model"], highway["depth"], highway["test_error"]) == ("highway_mlp", 4, 0.25)
    assert (highway["lr"], highway["data"], highway["note"]) == (0.02, "mnist-sample", None)
    assert (own["diverged"], own["test_error"], own["options.test_error"]) == (True, None, None)
    assert (own["lr"], own["recipe.lr"], residual["seed"]) == (1, 0.02, 3)
    assert {type(cell) for row in (highway, own) for cell in row.values()} <= {
        *(str, int, float, bool, type(None))
    }


def test_the_file_holds_the_rows_and_no_formula(tmp_path):
    for note, cell in [('naïve, "two"\nlines',) * 2, ("=1+1", "'=1+1")]:
        records(note).to_csv(path := tmp_path / "new folder" / "runs.csv")
        with path.open(encoding="utf-8", newline="") as file:
            highway, own, _ = csv.DictReader(file)
        assert (own["note"], own["test_error"], highway["test_error"]) == (cell, "", "0.25")
        assert float(highway["gate_bias"]) == mlp().setting("gate_bias") < 0


def test_the_table_shows_what_varies_as_text():
    table = ElementTree.fromstring(records("<script>&")._repr_html_())
    head = [cell.text for cell in table.iter("th")]
    assert {"model", "seed", "note", "test_error"} <= {*head} and "momentum" not in head
    assert table.findall("tbody/tr")[1][head.index("note")].text == "<script>&"

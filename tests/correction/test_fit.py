import json

from halluspan.correction.fit import main
from halluspan.correction.ranking import shipped_weights
from halluspan.files.atomic import write_jsonl


def test_fitting_learns_that_a_year_replaces_a_year(tiny_model, tmp_path):
    rows = [
        {
            "lang": "en",
            "question": f"When did the {place} open?",
            "evidence": f"The {place} opened in {year}. It has {year - 1880} rooms and a garden.",
            "right": f"It opened in {year}.",
            "wrong": "It opened in ⟦1850⟧.",
        }
        for year, place in enumerate(["school", "museum", "hotel", "station"], 1901)
    ]
    write_jsonl(tmp_path / "pairs.jsonl", rows)
    main([str(tmp_path / "pairs.jsonl"), "--model", str(tiny_model), "--out", str(tmp_path / "weights.json")])
    weights = json.loads((tmp_path / "weights.json").read_text())["weights"]
    assert weights.keys() == shipped_weights().keys()
    assert weights["number_shape"] > 0 > weights["other_year"]

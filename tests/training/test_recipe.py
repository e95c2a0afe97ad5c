import pytest

from halluspan import HalluspanError
from halluspan.detection.locating import SHIPPED, shipped_names
from halluspan.layout import read_results
from halluspan.training.recipe import Recipe, read_recipe, recipe_names


@pytest.mark.parametrize("name", recipe_names())
def test_shipped_recipes_are_valid_and_never_train_on_test_rows(name):
    recipe = read_recipe(name)
    assert recipe.leak_guard
    assert all(source.split != "test" for stage in recipe.stages for source in stage.sources)


def test_the_papers_settings():
    recipe = read_recipe("cantharellus-qa")
    tuning = recipe.tuning
    assert (tuning.learning_rate, tuning.batch_size, tuning.weight_decay) == (2e-5, 8, 0.01)
    assert (recipe.model.layout, recipe.model.max_length, recipe.model.decoder) == ("separator", 128, "runs")
    assert [(stage.epochs, stage.holdout) for stage in recipe.stages] == [(10, 0.1), (10, 0)]


def test_a_file_extends_a_recipe_and_finds_data_beside_itself(tmp_path):
    (tmp_path / "rows.csv").touch()
    (tmp_path / "mine.toml").write_text(
        'extends = "quick"\nevaluation = { kind = "file", path = "rows.csv" }'
    )
    recipe = read_recipe(str(tmp_path / "mine.toml"), ["stages.0.epochs=2", "backbone=user/name"])
    assert (recipe.stages[0].epochs, recipe.backbone) == (2, "user/name")
    assert recipe.evaluation.path == str(tmp_path / "rows.csv")
    # The pinned revision belonged to the other backbone.
    assert recipe.revision is None


def test_a_depth_is_not_passed_on_to_another_model(tmp_path):
    (tmp_path / "mine.toml").write_text('extends = "base"\nbackbone = "a/b"\nreader = { model = "c/d" }')
    for recipe in (
        read_recipe(str(tmp_path / "mine.toml")),
        read_recipe("base", ["backbone=a/b", "reader.model=c/d"]),
    ):
        assert (recipe.layers, recipe.reader.layers, recipe.reader.revision) == (None, None, None)
    assert read_recipe("base", ["reader.sure=1"]).reader.layers == read_recipe("base").reader.layers == 10


@pytest.mark.parametrize("name", shipped_names())
def test_a_shipped_detector_was_made_by_its_recipe(name):
    recorded = read_results(SHIPPED / name)["training"]["recipe"]
    assert Recipe.model_validate(recorded) == read_recipe(name)


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("tuning.learning_rat=1", "tuning.learning_rat: Extra inputs"),
        ("model.maks=none", "model.maks"),
        ("model.max_length=4", "max_length"),
        ("stages.0.epochs=0", "greater than 0"),
        ("stages.0.sources.0.views={evidence=0}", "views"),
        ("stages.4.epochs=1", "expected a key of the recipe"),
    ],
)
def test_mistakes_name_the_key(override, message):
    with pytest.raises(HalluspanError, match=message):
        read_recipe("quick", [override])

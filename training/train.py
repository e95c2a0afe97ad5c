"""`halluspan train`: a recipe in, an ordinary transformers folder and its results file out."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from .recipe import read_recipe, recipe_names


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "recipe", metavar="RECIPE", help=f"a TOML file, or one of {', '.join(recipe_names())}"
    )
    parser.add_argument("--dataset", metavar="DIR", help="a built dataset folder, or its Hub id")
    parser.add_argument("--out", type=Path, metavar="DIR", required=True, help="the model folder")
    parser.add_argument("--sources", type=Path, metavar="DIR", help="a local mirror of the opt-in sources")
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="change the recipe, as in stages.0.epochs=3",
    )
    parser.add_argument("--adapter", type=Path, metavar="DIR", help="also save the LoRA adapter alone")


def run(args: Namespace) -> None:
    recipe = read_recipe(args.recipe, args.set)

    # Imported late, so that `--help` and a mistake in the recipe do not wait for torch.
    from .run import train
    from .sources import Origins

    train(
        recipe,
        Path(args.recipe).stem,
        Origins(args.dataset, args.sources, recipe.seed),
        args.out,
        args.adapter,
    )

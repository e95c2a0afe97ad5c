"""`halluspan evaluate`: score a detector on a dataset, beside baselines or another detector."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import get_args

from halluspan.files.atomic import new_file, write_json
from halluspan.reporting import results_text

from .recipe import Extra, Source, read_recipe

# XLM-R large tuned on CoNLL-2003, which the paper used through another account's copy.
TAGGER = "FacebookAI/xlm-roberta-large-finetuned-conll03-english"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--model", default="base", help="a shipped detector, a folder or a Hub id")
    parser.add_argument(
        "--dataset", metavar="DIR", required=True, help="a built dataset folder, or its Hub id"
    )
    parser.add_argument("--config", default="mushroom")
    parser.add_argument("--split", default="test")
    parser.add_argument("--out", type=Path, metavar="FILE.json", help="write the results file")
    parser.add_argument("--plot", type=Path, metavar="FILE.png", help="draw IoU by language")
    parser.add_argument("--against", metavar="MODEL", help="compare with this detector by a paired bootstrap")
    parser.add_argument("--also", nargs="+", default=[], choices=get_args(Extra), help="further measurements")
    parser.add_argument(
        "--sources", type=Path, metavar="DIR", help="a local mirror, for `defacto` and `wikipedia`"
    )
    parser.add_argument(
        "--entities",
        nargs="?",
        const=TAGGER,
        metavar="TAGGER",
        help="baseline: every named entity is a hallucination",
    )
    parser.add_argument(
        "--leave-one-out",
        nargs="?",
        const="organisers",
        metavar="RECIPE",
        help="baseline: train a model per language on the other languages",
    )


def run(args: Namespace) -> None:
    from halluspan import Detector

    from .results import main_scores, make_results
    from .sources import Origins, read_source

    source, origins = Source(config=args.config, split=args.split), Origins(args.dataset, args.sources)
    recipe = (
        read_recipe(args.leave_one_out).model_copy(update={"evaluation": source})
        if args.leave_one_out
        else None
    )
    records = read_source(source, origins)
    detector = Detector.from_pretrained(args.model)
    scores = main_scores(detector, records)
    results = {
        "model": Path(args.model).name,
        **make_results(detector, scores, records, source, origins, args.also),
    }
    if args.against:
        other = main_scores(Detector.from_pretrained(args.against), records)
        differences = {name: (scores[name] - other[name]).summary() for name in scores if name in other}
        results["against"] = {"model": Path(args.against).name, "differences": differences}
    if args.entities:
        from .baselines import named_entities

        summary = named_entities(args.entities, records).summary()
        results["baselines"]["named_entities"] = summary | {"tagger": Path(args.entities).name}
    if recipe is not None:
        from .baselines import leave_one_language_out

        summary = leave_one_language_out(recipe, records, origins).summary()
        results["baselines"]["leave_one_out"] = summary | {"recipe": Path(args.leave_one_out).stem}
    print(results_text(results))
    if args.out:
        write_json(args.out, results)
    if args.plot:
        from halluspan.plots import scores_figure

        with new_file(args.plot) as scratch:
            scores_figure(results).savefig(scratch, dpi=130)

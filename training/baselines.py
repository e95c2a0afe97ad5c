"""The Cantharellus paper's two baselines."""

from collections.abc import Sequence
from dataclasses import replace

from halluspan.detection.backbones import open_model
from halluspan.detection.runtime import for_inference
from halluspan.metrics import Scores, score
from halluspan.records import Record
from halluspan.spans import Floats

from .data import gather
from .evaluation import pipeline_labels, score_view
from .learner import Learner
from .recipe import Recipe
from .sources import Origins
from .trainer import train_stage


def named_entities(tagger: str, records: Sequence[Record]) -> Scores:
    """Every named entity counts as a hallucination."""
    model, tokenizer = open_model(tagger)
    return score(records, pipeline_labels(for_inference(model), tokenizer, records))


def leave_one_language_out(recipe: Recipe, records: Sequence[Record], origins: Origins) -> Scores:
    """Score each language with a model trained on the others. Languages with no training rows share one."""
    stages = gather(recipe, origins).stages
    trained = {record.lang for stage in stages for part in stage.parts for record in part.records}
    groups: dict[str | None, list[Record]] = {}
    for record in records:
        groups.setdefault(record.lang if record.lang in trained else None, []).append(record)
    languages: dict[str, Floats] = {}
    for number, (lang, group) in enumerate(groups.items(), 1):
        print(f"Leave-one-language-out model {number} of {len(groups)}, without {lang or 'any language'}")
        learner = Learner(recipe)
        for stage in stages:
            parts = [replace(p, records=[r for r in p.records if r.lang != lang]) for p in stage.parts]
            train_stage(learner, replace(stage, parts=parts))
        languages |= score_view(learner.detector(), group, "question").languages
    return Scores(dict(sorted(languages.items())))

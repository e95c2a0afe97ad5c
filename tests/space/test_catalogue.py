import shutil

import pytest

from halluspan.cli import main
from halluspan.space.catalogue import read_catalogue, sample_catalogue


def described(catalogue):
    return {
        one.record.id: (one.record, one.split, one.labelled.spans(50), one.rewritten.spans(75), one.rewrites)
        for one in catalogue.answers
    }


def test_the_sample_reads_the_same_bundled_and_built(sample_dataset):
    built, bundled = read_catalogue(sample_dataset), sample_catalogue()
    assert described(built) == described(bundled)
    assert built.title != bundled.title and "model-written sample" in bundled.title


def test_search_ignores_case_and_accents_and_needs_every_term():
    def ids(lang, query):
        return [answer.record.id for answer in sample_catalogue().search(lang, query)]

    assert ids("", "GARCIA marquez") == ["sample-es-1"]
    assert ids("", "sample-de-2") == ["sample-de-2"]
    assert ids("fr", "garcia") == ids("", "garcia beethoven") == []


def test_a_dataset_without_rewrites(sample_dataset, tmp_path):
    left_out = shutil.ignore_patterns("rewrites", "aligned")
    catalogue = read_catalogue(shutil.copytree(sample_dataset, tmp_path / "dataset", ignore=left_out))
    assert len(catalogue.answers) == 48 and not any(answer.rewritten for answer in catalogue.answers)


@pytest.mark.slow
def test_the_real_dataset(shared_data, tmp_path):
    assert main(["build", "--sources", str(shared_data), "--out", str(tmp_path / "dataset")]) == 0
    catalogue = read_catalogue(tmp_path / "dataset")
    assert len(catalogue.answers) == 499 + 1902 + 94 and len(catalogue.languages()) == 14
    assert not catalogue.sample and any("Mu-SHROOM" in line for line in catalogue.credits)

import runpy
from pathlib import Path


def test_the_docs_quote_the_results_files():
    render = runpy.run_path(str(Path(__file__).parents[1] / "benchmarks" / "results_page.py"))["render"]
    for path, text in render().items():
        assert path.read_text(encoding="utf-8") == text, "run benchmarks/results_page.py"

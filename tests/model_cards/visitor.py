"""Someone with no halluspan and no token uses a published release: `visitor.py HUB HOME REPO BLOCKS`."""

import json
import runpy
import sys
from pathlib import Path

from hub_server import aimed_at
from huggingface_hub import snapshot_download


class NotInstalled:
    @staticmethod
    def find_spec(name, path=None, target=None):
        if name == "halluspan":
            raise ModuleNotFoundError("No module named 'halluspan'")


def ask_space(folder):
    """Start the Space as the Hub does, from the source in its own repository, and call it once."""
    import gradio
    from gradio_client import Client

    def visit(app):
        found = Client(app.local_url, verbose=False).predict(
            "When?", "In 1873.", "In 1837.", api_name="/detect"
        )
        print("space:", json.dumps(found))
        app.close()

    gradio.Blocks.block_thread = visit
    sys.path.insert(0, folder)
    runpy.run_path(f"{folder}/app.py", run_name="__main__")
    used = [module.__file__ for name, module in sys.modules.items() if name.partition(".")[0] == "halluspan"]
    assert all(path.startswith(folder) for path in used), used


url, home, repo, blocks = sys.argv[1:]
sys.meta_path.insert(0, NotInstalled)
with aimed_at(url, Path(home), token=""):
    for block in json.loads(blocks):
        exec(block, {})
    sys.meta_path.remove(NotInstalled)
    ask_space(snapshot_download(repo, repo_type="space", local_dir=Path(home) / "space"))

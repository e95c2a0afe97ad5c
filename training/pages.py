"""The Wikipedia page that each Mu-SHROOM question was written from, as oracle evidence."""

import html
import re
import tarfile
from urllib.parse import unquote

from halluspan.errors import HalluspanError
from halluspan.files.documents import html_text
from halluspan.sources.fetch import fetch
from halluspan.sources.manifest import read_manifest

from .recipe import Source
from .sources import Origins, hub_rows

_CANONICAL = re.compile(r'<link rel="canonical" href="([^"]+)"')


def reference_pages(source: Source, origins: Origins) -> dict[str, str]:
    """Page text by row id, for the rows whose page upstream has kept."""
    rows = hub_rows(origins.dataset, source.config, source.split or "validation")
    urls = {row.require("id"): unquote(row.text("wikipedia_url") or "") for row in rows}
    wanted, texts = set(urls.values()), {}
    for path in fetch(read_manifest()["mu-shroom/data/url-pages"], origins.mirror).paths:
        with tarfile.open(path) as archive:
            for file in filter(None, map(archive.extractfile, archive)):
                markup = file.read().decode()
                if (link := _CANONICAL.search(markup)) and (url := unquote(html.unescape(link[1]))) in wanted:
                    texts[url] = html_text(markup)
    if not texts:
        raise HalluspanError("no row of this split has a saved Wikipedia page")
    return {name: texts[url] for name, url in urls.items() if url in texts}

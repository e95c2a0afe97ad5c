"""Evidence from Wikipedia, through the MediaWiki Action API. Only the words of the question are sent."""

import os
import time
from dataclasses import dataclass
from itertools import chain, pairwise, zip_longest
from typing import Any

import httpx
import regex

from halluspan import __version__
from halluspan.errors import HalluspanError, first_line
from halluspan.files.documents import html_text
from halluspan.retrying import retry_after
from halluspan.words import UNSPACED

API = "https://{lang}.wikipedia.org/w/api.php"
PAGES = 3
TIMEOUT_SECONDS = 15
ATTEMPTS = 3
MAX_WAIT_SECONDS = 30
# CirrusSearch refuses a longer query.
MAX_QUERY = 300
# A question is too short to tell a language from its small neighbours, so the likelier get a lead, in nats.
LIKELY = "ar ca cs de en es eu fa fi fr hi it sv zh ja ko nl pl pt ru tr uk id vi"
LEAD = 10

_TAG = regex.compile(r"([a-z]{2,3}|simple)(?:[-_][a-z0-9]{2,8})*")
_TERM = regex.compile(rf"([{UNSPACED}]+)|[[\p{{L}}\p{{M}}\p{{N}}\u200c]--[{UNSPACED}]]{{1,40}}", regex.V1)
_NOT_ARTICLE = ("reference", "references", "mw-editsection", "navbox", "hatnote", "noprint", "metadata")


@dataclass(frozen=True)
class Page:
    title: str
    url: str
    text: str


def look_up(question: str, lang: str | None = None) -> list[Page]:
    """The articles that best fit a question, from the Wikipedia of `lang` or of the question's language."""
    queries = searches(question)
    if not queries:
        raise HalluspanError("a Wikipedia look-up needs a question")
    edition = _edition(lang or language_of(question))
    url = (os.environ.get("HALLUSPAN_WIKIPEDIA_API") or API).replace("{lang}", edition)
    # Chinese articles are stored in a mix of both scripts, and converted only on request.
    variant = {"variant": _chinese_script(question)} if edition == "zh" else {}
    headers = {"User-Agent": _user_agent()}
    with httpx.Client(headers=headers, timeout=TIMEOUT_SECONDS, follow_redirects=True) as client:
        try:
            ranked = chain.from_iterable(zip_longest(*(_search(client, url, query) for query in queries)))
            best = list(dict(filter(None, ranked)).items())[:PAGES]
            pages = [Page(title, link, _article(client, url, title, variant)) for title, link in best]
        except (KeyError, TypeError, AttributeError):
            raise HalluspanError("Wikipedia's reply is not that of a MediaWiki API") from None
    return [page for page in pages if page.text]


def language_of(question: str) -> str:
    import py3langid

    # "zxx" is the code for text in no language.
    scores = {code: score for code, score in py3langid.rank(question) if code != "zxx"}
    return str(max(scores, key=lambda code: scores[code] + LEAD * (code in LIKELY.split())))


def searches(question: str) -> list[str]:
    """A search that requires the question's names, if it has any, and one that requires no word.

    CirrusSearch requires every word unless OR stands beside it, and few articles hold a whole question.
    Only letters and digits are sent, in lower case, so nothing that a user types acts as an operator.

    >>> searches("Who directed Alien?")
    ['alien who OR directed', 'alien OR who OR directed']
    """
    words: list[str] = []
    for match in _TERM.finditer(question):
        # Nothing here knows where an unspaced word ends; most have two characters.
        words += map("".join, pairwise(match[0])) if match[1] and len(match[0]) > 1 else [match[0]]
    names = [word.lower() for word in words[1:] if word[0].isupper() and len(word) > 1]
    terms = list(dict.fromkeys([*names, *(word.lower() for word in words)]))[:MAX_QUERY]
    while len(" OR ".join(terms)) > MAX_QUERY:
        terms.pop()
    required = [term for term in terms if term in names]
    optional = terms[len(required) :]
    # A lone word has no OR beside it, and would be required.
    narrow = " ".join([*required, " OR ".join(optional)] if len(optional) > 1 else required)
    return list(dict.fromkeys(filter(None, [narrow, " OR ".join(terms)])))


def _user_agent() -> str:
    """Wikimedia asks a client to say who runs it, which only the user knows."""
    contact = os.environ.get("HALLUSPAN_WIKIPEDIA_CONTACT", "").strip() or "checks answers against articles"
    if not (contact.isascii() and contact.isprintable()):
        raise HalluspanError("HALLUSPAN_WIKIPEDIA_CONTACT must be an e-mail address or a URL, in ASCII")
    return f"halluspan/{__version__} ({contact}) httpx/{httpx.__version__}"


def _edition(lang: str) -> str:
    tag = _TAG.fullmatch(lang.strip().lower())
    if tag is None:
        raise HalluspanError(f"{lang[:40]!r} is not a language code; Wikipedia takes codes like en or zh")
    return tag[1]


def _chinese_script(question: str) -> str:
    """The script whose national character set lacks fewer of the question's characters."""
    lacking = {charset: question.encode(charset, "replace").count(b"?") for charset in ("gb2312", "big5")}
    return "zh-hant" if lacking["big5"] < lacking["gb2312"] else "zh-hans"


def _search(client: httpx.Client, url: str, query: str) -> list[tuple[str, str]]:
    """Titles and addresses, best first, without disambiguation pages."""
    search = {"generator": "search", "gsrsearch": query, "gsrnamespace": "0", "gsrlimit": str(PAGES + 2)}
    about = {"prop": "info|pageprops", "inprop": "url", "ppprop": "disambiguation"}
    pages = _call(client, url, {"action": "query", **search, **about}).get("query", {}).get("pages", [])
    return [
        (page["title"], page["fullurl"])
        for page in sorted(pages, key=lambda page: page["index"])
        if "disambiguation" not in page.get("pageprops", {})
    ]


def _article(client: httpx.Client, url: str, title: str, variant: dict[str, str]) -> str:
    """The rendered page, because a plain-text extract lacks the infobox and the tables."""
    from lxml import html

    reply = _call(
        client, url, {"action": "parse", "page": title, "prop": "text", "redirects": "1", **variant}
    )
    if "error" in reply:
        return ""
    page = html.fragment_fromstring(reply["parse"]["text"], create_parent="div")
    for name in _NOT_ARTICLE:
        for element in page.find_class(name):
            element.drop_tree()
    return html_text(html.tostring(page, encoding="unicode"))


def _call(client: httpx.Client, url: str, params: dict[str, str]) -> Any:
    try:
        for attempt in range(1, ATTEMPTS + 1):
            response = client.get(url, params={**params, "format": "json", "formatversion": "2"})
            if response.status_code not in (httpx.codes.TOO_MANY_REQUESTS, httpx.codes.SERVICE_UNAVAILABLE):
                break
            wait = retry_after(response.headers, default=5)
            if attempt == ATTEMPTS or wait > MAX_WAIT_SECONDS:
                raise HalluspanError(f"Wikipedia is limiting requests; try again in {max(wait, 1)} s")
            time.sleep(wait)
    except httpx.TimeoutException:
        raise HalluspanError(f"Wikipedia did not answer within {TIMEOUT_SECONDS} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise HalluspanError(f"cannot reach Wikipedia at {url}: {first_line(error)}") from None
    if response.is_error:
        raise HalluspanError(f"Wikipedia answered {response.status_code} {response.reason_phrase} at {url}")
    try:
        reply = response.json()
    except ValueError:
        raise HalluspanError(f"no Wikipedia answers at {url}; check the language code") from None
    # The search index may still list a page that has been deleted.
    if "error" in reply and reply["error"]["code"] != "missingtitle":
        raise HalluspanError(f"Wikipedia refused the look-up: {reply['error']['info']}")
    return reply

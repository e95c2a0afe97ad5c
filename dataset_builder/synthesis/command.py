"""`halluspan synthesize`: three ways to training rows in one format."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

from halluspan.chat import add_chat_arguments, open_chat
from halluspan.errors import HalluspanError
from halluspan.files.atomic import write_jsonl

from .llm import Plan, generate
from .pairs import corrupt
from .rows import check_output
from .words import convert

MAX_WORKERS = 256


def configure(parser: ArgumentParser) -> None:
    ways = parser.add_subparsers(dest="way", required=True)
    pairs = ways.add_parser("pairs", help="right and wrong sentences from evidence, by rule")
    pairs.add_argument(
        "inputs", nargs="+", type=Path, metavar="INPUT", help="a document, a row file or a built dataset"
    )
    pairs.add_argument(
        "--per-record", type=_positive, default=2, metavar="N", help="pairs for each row or passage (2)"
    )

    words = ways.add_parser("words", help="spans from lists of hallucinated words")
    words.add_argument("inputs", nargs="+", type=Path, metavar="FILE")
    words.add_argument("--model", metavar="NAME", help="the model that wrote rows without created_with")

    llm = ways.add_parser("llm", help="examples written by a chat model that you name")
    llm.add_argument("--model", required=True, metavar="NAME", help="as the endpoint or the Hub knows it")
    add_chat_arguments(llm)
    llm.add_argument("--lang", nargs="+", type=_language, required=True, metavar="CODE")
    llm.add_argument("--count", type=_positive, default=100, metavar="N", help="rows for each language (100)")
    llm.add_argument("--workers", type=_positive, default=4, metavar="N", help="requests at a time (4)")
    llm.add_argument(
        "--max-tokens", type=int, default=1024, metavar="N", help="for a reply (1024); 0 sends no limit"
    )
    llm.add_argument("--temperature", type=float, metavar="T", help="default: the server's")

    for way in (pairs, words):
        way.add_argument(
            "--lang", type=_language, metavar="CODE", help="for input that does not give its own"
        )
    for way in (pairs, llm):
        way.add_argument("--seed", type=int, default=0)
    for way in (pairs, words, llm):
        way.add_argument("--out", type=Path, required=True, metavar="FILE.jsonl")
        way.add_argument("--overwrite", action="store_true", help="replace the output if it exists")


def run(args: Namespace) -> None:
    if args.way == "llm":
        _ask_model(args)
        return
    check_output(args.out, args.inputs, overwrite=args.overwrite)
    if args.way == "words":
        collection = convert(args.inputs, args.lang, args.model)
    else:
        collection = corrupt(args.inputs, args.lang, seed=args.seed, per_record=args.per_record)
    if not collection.examples:
        why = f"left out {collection.reasons()}" if collection.rejected else "the input is empty"
        raise HalluspanError(f"{', '.join(map(str, args.inputs))}: no rows to write; {why}")
    write_jsonl(args.out, collection.rows())
    print(collection.summary(args.out))


def _ask_model(args: Namespace) -> None:
    # An output that exists may be a run to go on with, which `generate` can tell.
    check_output(args.out, overwrite=True)
    if args.workers > MAX_WORKERS or args.max_tokens < 0 or not 0 <= (args.temperature or 0) <= 2:
        raise HalluspanError(
            f"--workers is at most {MAX_WORKERS}, --max-tokens at least 0, and --temperature from 0 to 2"
        )
    languages = list(dict.fromkeys(args.lang))
    plan = Plan(languages, args.count, args.workers, args.seed, args.max_tokens or None, args.temperature)
    with open_chat(args.model, args) as chat:
        generate(chat, plan, args.out, overwrite=args.overwrite)


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= 10**9:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to a billion")
    return int(text)


def _language(text: str) -> str:
    if not re.fullmatch(r"[a-z]{2,3}([-_][a-z0-9]{2,8})*", text.lower()):
        raise ArgumentTypeError(f"{text!r} is not a language code such as en or zh")
    return text.lower()

"""`halluspan demo`: the Space on this machine."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from halluspan.errors import HalluspanError

from .settings import Place, check_release


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free one from 7860")
    parser.add_argument("--release", type=Path, metavar="DIR", help="show this release's model and dataset")
    parser.add_argument(
        "--model", help="small, base, large, a folder or a Hub id; default: the release's, or base"
    )
    parser.add_argument("--host", help="default: 127.0.0.1, this machine only; 0.0.0.0 lets others in")


def run(args: Namespace) -> None:
    if args.port is not None and not 0 < args.port < 1 << 16:
        raise HalluspanError(f"there is no port {args.port}; name one from 1 to 65535")
    if args.release:
        check_release(args.release)
    from .app import serve
    from .content import SHIPPED, open_content

    model, dataset = SHIPPED, None
    if args.release:
        model, dataset = (Place(str(args.release / name)) for name in ("model", "dataset"))
    serve(open_content(Place(args.model) if args.model else model, dataset), args.host, args.port)

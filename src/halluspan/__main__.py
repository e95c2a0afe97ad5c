"""`python -m halluspan`, which is also how torchrun starts it."""

from halluspan.cli import main

raise SystemExit(main())

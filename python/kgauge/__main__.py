"""`python -m kgauge` is the `kgauge` command."""

from kgauge._command import main

main()

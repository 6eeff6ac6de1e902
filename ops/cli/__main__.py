"""`python -m ops.cli`, by which the demo and the benchmarks start their nodes."""

from ops.cli.main import main

main()

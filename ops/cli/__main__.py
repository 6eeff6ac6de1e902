"""`python -m ops.cli`, by which the demo starts its node."""

from ops.cli.main import main

main()

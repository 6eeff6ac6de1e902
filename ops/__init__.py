"""What an operator runs: command line, supervisor, demo, benchmarks and deployment files."""

"""What an operator runs: command line, supervisor, demo and deployment files."""

"""`sononode bench`. Each benchmark is a module of its name, whose `measure(bench)` gives rows of the table."""

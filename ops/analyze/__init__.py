"""`sononode analyze`: the served analysis and its results for files on disk, with no server and no database."""

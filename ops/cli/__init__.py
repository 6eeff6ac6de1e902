"""The `sononode` command. Each module imports heavy libraries inside its commands, so that help stays quick."""

"""Training on a site's own labels. It starts from the bundles in use, so it needs no public set and no download."""

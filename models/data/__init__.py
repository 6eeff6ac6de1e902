"""The labelled image sets. The files beside this one are the project's own labels, all model-labelled."""

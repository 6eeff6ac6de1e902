"""What goes back to the PACS: the choice of what a study's report lists, and its SR, SEG and key images."""

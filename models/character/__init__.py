"""What a liver mass is, by the models that a site trains on its own labels: clips, clinical factors and subtypes."""

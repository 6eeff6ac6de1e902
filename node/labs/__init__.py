"""Laboratory results for the models that use clinical factors: from HL7 or a CSV, checked, converted and matched."""

"""The web console for administrators, radiologists and compliance staff."""

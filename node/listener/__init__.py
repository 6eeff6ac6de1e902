"""The DICOM listener. It stores and records what arrives, and never decodes a pixel."""

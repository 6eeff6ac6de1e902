"""From a DICOM file to what the models look at: header, frames, panes and their scale."""

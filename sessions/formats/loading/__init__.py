"""From a file, however it was saved, to the records that a reader takes."""

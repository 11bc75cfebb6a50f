"""From the files of a run to pages for people. Nothing here imports torch."""

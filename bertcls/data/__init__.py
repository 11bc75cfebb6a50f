"""From files to labelled rows. Nothing here imports torch."""

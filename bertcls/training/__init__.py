"""The Trainer, its batches, metrics and fast paths. Nothing here knows a file format."""

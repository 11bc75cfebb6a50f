"""Downloads from the Hugging Face Hub and uploads to it. Nothing here imports torch."""

"""Your own `sentiment_data.csv`, with the columns `text` and `label`.

    python recipes/sentiment_csv.py
    python recipes/sentiment_csv.py --data_dir path/to/its/folder
    python recipes/sentiment_csv.py --numeric_columns stars price   # numbers beside the text

A fifth of the rows become the test. The encoder follows the language of the texts.
"""

from bertcls import Settings
from bertcls.cli import run_recipe

RECIPE = Settings(
    data="sentiment_data.csv",
    text_column="text",
    label_column="label",
    pooling="pooler",
    dropout=0.1,
    output_dir="runs/sentiment",
    training={"per_device_train_batch_size": 16, "learning_rate": 1e-5, "num_train_epochs": 5},
)

if __name__ == "__main__":
    run_recipe(RECIPE)

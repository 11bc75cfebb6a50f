"""Banking77: which of 77 intents a customer's question has.

    accelerate launch recipes/banking77.py
    accelerate launch recipes/banking77.py --data_dir path/to/banking77   # train.csv and test.csv

A sentence encoder starts with similar questions close together, which suits many classes of few rows each.
"""

from bertcls import Settings
from bertcls.cli import run_recipe

RECIPE = Settings(
    data="mteb/banking77",
    text_column="text",
    label_column="label_text",
    data_dir_settings={"label_column": "category"},
    model_name_or_path="sentence-transformers/all-mpnet-base-v2",
    pooling="mean",
    max_length=64,
    head_start="class_means",
    head_learning_rate=1e-3,
    output_dir="runs/banking77",
    training={"per_device_train_batch_size": 64, "learning_rate": 7e-5, "num_train_epochs": 4},
)

if __name__ == "__main__":
    run_recipe(RECIPE)

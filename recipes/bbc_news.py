"""BBC News: which of five sections a whole article is from.

    accelerate launch recipes/bbc_news.py
    accelerate launch recipes/bbc_news.py --data_dir path/to/bbc   # one folder of .txt files a section

Many articles are longer than the encoder can read, so the model keeps their start and their end.
"""

from bertcls import Settings
from bertcls.cli import run_recipe

RECIPE = Settings(
    data="SetFit/bbc-news",
    text_column="text",
    label_column="label_text",
    data_dir_settings={"label_column": "label"},
    model_name_or_path="google-bert/bert-base-uncased",
    max_length=256,
    truncation="head_tail",
    output_dir="runs/bbc_news",
    training={"per_device_train_batch_size": 8, "learning_rate": 3e-5, "num_train_epochs": 2},
)

if __name__ == "__main__":
    run_recipe(RECIPE)

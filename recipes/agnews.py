"""AG News: four topics of news, from the title and the lead.

accelerate launch recipes/agnews.py
accelerate launch recipes/agnews.py --data_dir path/to/ag_news   # train.csv and test.csv
accelerate launch recipes/agnews.py --max_train_samples all      # all 120,000 rows
"""

from bertcls import Settings
from bertcls.cli import run_recipe

TOPICS = ["World", "Sports", "Business", "Sci/Tech"]

RECIPE = Settings(
    data="fancyzhx/ag_news",
    text_column="text",
    label_column="label",
    class_names={str(value): topic for value, topic in enumerate(TOPICS)},
    # The CSV files hold class, title and description, with or without a header, and count from 1.
    data_dir_settings={
        "text_column": [2, 3],
        "label_column": 1,
        "class_names": {str(value): topic for value, topic in enumerate(TOPICS, start=1)},
    },
    model_name_or_path="FacebookAI/roberta-base",
    max_length=128,
    max_train_samples=36_000,
    output_dir="runs/agnews",
    training={"per_device_train_batch_size": 32, "learning_rate": 3e-5, "num_train_epochs": 1},
)

if __name__ == "__main__":
    run_recipe(RECIPE)

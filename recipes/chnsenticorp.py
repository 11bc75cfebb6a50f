"""ChnSentiCorp: Chinese reviews of hotels, laptops and books, 差评 (bad) or 好评 (good).

    accelerate launch recipes/chnsenticorp.py
    accelerate launch recipes/chnsenticorp.py --data_dir path/to/chnsenticorp   # train, dev and test.tsv
    python recipes/chnsenticorp.py --freeze_encoder                             # the head alone

Over a quarter of the test texts also occur in training, so the run gives the score without them too.
"""

from bertcls import Settings
from bertcls.cli import run_recipe

RECIPE = Settings(
    data="lansinuote/ChnSentiCorp",
    label_column="label",
    class_names={"0": "差评", "1": "好评"},
    model_name_or_path="google-bert/bert-base-chinese",
    max_length=256,
    truncation="head_tail",  # A long review often gives its verdict last.
    freeze_layers=4,
    output_dir="runs/chnsenticorp",
    training={"per_device_train_batch_size": 16, "learning_rate": 5e-5, "num_train_epochs": 2},
)

if __name__ == "__main__":
    run_recipe(RECIPE)

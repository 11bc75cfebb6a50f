"""The classifier. Importing this package registers it with the Auto classes.

The other files here are copied into every saved model, where they run without bertcls. They may import
torch, transformers and, as `from .x import y`, each other.
"""

from transformers import AutoConfig, AutoModel, AutoModelForSequenceClassification

from .configuration_bertcls import BertclsConfig
from .modeling_bertcls import BertclsModel

__all__ = ["BertclsConfig", "BertclsModel"]

AutoConfig.register(BertclsConfig.model_type, BertclsConfig, exist_ok=True)
AutoModel.register(BertclsConfig, BertclsModel, exist_ok=True)
AutoModelForSequenceClassification.register(BertclsConfig, BertclsModel, exist_ok=True)

# These make `save_pretrained` copy the code beside the weights.
BertclsConfig.register_for_auto_class()
BertclsModel.register_for_auto_class("AutoModel")

"""The encoders that share BERT's layers, and what each calls its weights."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any


@dataclass(frozen=True)
class Family:
    layer: str = "encoder.layer"
    query_key_value: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    mix: str = "attention.output.dense"
    mix_norm: str = "attention.output.LayerNorm"
    widen: str = "intermediate.dense"
    narrow: str = "output.dense"
    last_norm: str = "output.LayerNorm"
    counts_from_padding: bool = False
    """Whether the first token's position is the padding id plus one."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """What the family's code assumes, under the names of BERT's config."""
    renamed: Mapping[str, str] = field(default_factory=dict)
    """Its own names for the keys of BERT's config."""

    def as_bert(self, config: Mapping[str, Any]) -> dict[str, Any]:
        return {**config, **{name: config[own] for name, own in self.renamed.items()}, **self.fixed}


_ROBERTA = Family(counts_from_padding=True)
FAMILIES = {
    "bert": Family(),
    "electra": Family(),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "mpnet": replace(
        _ROBERTA,
        query_key_value=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        mix="attention.attn.o",
        mix_norm="attention.LayerNorm",
        fixed={"pad_token_id": 1, "type_vocab_size": 0},
    ),
    "distilbert": Family(
        "transformer.layer",
        ("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        *("attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
        fixed={"layer_norm_eps": 1e-12, "type_vocab_size": 0},
        renamed={
            "hidden_size": "dim",
            "num_hidden_layers": "n_layers",
            "num_attention_heads": "n_heads",
            "hidden_act": "activation",
        },
    ),
}


def known(encoder_config: Mapping[str, Any]) -> tuple[Family, dict[str, Any]] | None:
    """The family and its config under BERT's names, or None for an encoder that computes in another way."""
    if not (family := FAMILIES.get(encoder_config["model_type"])):
        return None
    config = family.as_bert(encoder_config)
    return (family, config) if config["hidden_act"] == "gelu" and not config.get("is_decoder") else None

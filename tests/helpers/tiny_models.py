"""Real BERT models that are small enough to build in a test."""

import string

import torch
from transformers import BertConfig, BertForTokenClassification, BertModel, BertTokenizer

_LETTERS = [*string.ascii_lowercase, *string.digits]
TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *_LETTERS, *(f"##{letter}" for letter in _LETTERS)]


def _save(kind, folder, change, **settings):
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    network = kind(BertConfig(vocab_size=len(TOKENS), **sizes, **settings))
    with torch.no_grad():
        change(network)
    network.save_pretrained(folder)
    BertTokenizer(vocab={token: number for number, token in enumerate(TOKENS)}).save_pretrained(folder)
    return str(folder)


def embedder(folder, change=lambda network: None):
    """Give the folder of a model, whose weights `change` may alter."""
    return _save(BertModel, folder, change)


def tagger(folder, labels, change=lambda network: None, **settings):
    return _save(BertForTokenClassification, folder, change, id2label=dict(enumerate(labels)), **settings)

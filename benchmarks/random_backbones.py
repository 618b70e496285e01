"""Writes a Hugging Face cache with the default backbones' architectures and random weights.

Only the embedding tables are smaller than the real ones, which changes no operation count.
"""

import random
from pathlib import Path
from typing import Any

import torch
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from gramufen.archive.specs import IMAGE_INDEX
from gramufen.encoders.cross_encoder import DEBERTA_V3_SETTINGS
from gramufen.encoders.sentences import GRANITE, MINILM
from gramufen.evidence.fact_checks.stance import NLI_MODEL
from gramufen.model.config import Backbone

VOCABULARY_SIZE = 2_000  # Gives about 1.5 tokens per word of LEXICON, as real text has.
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
LEXICON = ["".join(random.Random(seed).choices(SYLLABLES, k=1 + seed % 3)) for seed in range(4_000)]


def generate_text(word_count: int, rng: random.Random) -> str:
    return " ".join(rng.choices(LEXICON, k=word_count))


def write_random_backbones(hub_cache: Path) -> None:
    torch.manual_seed(0)
    transformers.logging.disable_progress_bar()
    vocabulary = {"vocab_size": VOCABULARY_SIZE, "bos_token_id": 0, "eos_token_id": 2}
    small = vocabulary | {"hidden_size": 384, "intermediate_size": 1536}
    base = vocabulary | {"hidden_size": 768, "intermediate_size": 3072, "num_attention_heads": 12}
    granite = small | {"num_hidden_layers": 6, "max_position_embeddings": 514}
    deberta = base | DEBERTA_V3_SETTINGS | {"num_hidden_layers": 12, "num_labels": 3}
    architectures: dict[Backbone, tuple[Any, Any]] = {
        MINILM.backbone: (transformers.BertModel, small),
        GRANITE.backbone: (transformers.XLMRobertaModel, granite),
        IMAGE_INDEX.encoder: (transformers.SiglipModel, {"text_config": vocabulary}),
        NLI_MODEL: (transformers.DebertaV2ForSequenceClassification, deberta),
    }
    tokenizer = _train_tokenizer()
    for spec, (architecture, settings) in architectures.items():
        directory = hub_cache / f"models--{spec.id.replace('/', '--')}/snapshots/{spec.revision}"
        architecture(architecture.config_class(**settings)).save_pretrained(directory)
        tokenizer.save(str(directory / "tokenizer.json"))


def _train_tokenizer() -> Tokenizer:
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY_SIZE,
        special_tokens=["<s>", "<pad>", "</s>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(LEXICON, trainer)
    tokenizer.post_processor = processors.RobertaProcessing(("</s>", 2), ("<s>", 0), False)
    return tokenizer

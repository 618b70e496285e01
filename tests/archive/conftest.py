import zlib

import pytest
import torch
import torch.nn.functional as F
from tokenizers import Tokenizer, models

from gramufen import cli
from gramufen.archive.database import Archive
from gramufen.model.config import Backbone
from tests.evidence.conftest import encoders as encoders


class FakeEncoders:
    """Replaces the pool and its encoders. A text's vector is the sum of random word vectors."""

    def __init__(self):
        self.tokenizer = Tokenizer(models.WordLevel({"the": 1, "<unk>": 200_000}, "<unk>"))
        self.table = torch.randn(4096, 64, generator=torch.Generator().manual_seed(0))
        self.encoded_count = 0
        self.interrupt_after = None

    def get_word_encoder(self, spec):
        return self

    def embed_passages(self, texts):
        if self.interrupt_after is not None and self.encoded_count >= self.interrupt_after:
            raise KeyboardInterrupt
        self.encoded_count += len(texts)
        rows = [[zlib.crc32(word) % 4096 for word in text.encode().split()] for text in texts]
        offsets = torch.tensor([0, *map(len, rows[:-1])]).cumsum(0)
        words = torch.tensor([word for row in rows for word in row])
        return F.normalize(F.embedding_bag(words, self.table, offsets), dim=1)

    get_sentence_encoder = get_word_encoder
    embed_queries = embed_passages


@pytest.fixture
def fake_encoders():
    return FakeEncoders()


@pytest.fixture
def archive(tmp_path, resnet):
    return Archive.create(tmp_path / "desk.sqlite", Backbone(id=str(resnet)))


@pytest.fixture
def run_command(archive, encoders, monkeypatch):
    """Run `gramufen archive ...` on `archive`, or on the file `path`, with the shared encoders."""
    for name in "create_reference_encoders", "create_optimized_encoders":
        monkeypatch.setattr(f"gramufen.batch.archiving.{name}", lambda: encoders)

    def run(*arguments, path=archive.path):
        cli.main(["archive", *map(str, arguments), "--archive", str(path)])

    return run


@pytest.fixture
def add_table(run_command, tmp_path):
    def add(*lines, name="checked", options=()):
        table = tmp_path / f"{name}.csv"
        table.write_text("\n".join(lines), encoding="utf-8")
        run_command("add", table, *options)

    return add

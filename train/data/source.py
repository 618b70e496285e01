"""From a corpus's name to its posts: in the user's directory, downloaded, or in a table."""

import csv
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from python_calamine import CalamineError

from gramufen.errors import InputError
from gramufen.inputs.tables.options import TableOptions
from gramufen.pinned_files import is_intact
from train.data.corpus import Corpus, assemble_corpus, assign_test_split
from train.data.download import download_corpus
from train.data.example import Example
from train.data.readers import mediaeval, table, user_table, weibo
from train.data.spec import File, Spec, get_spec_path, list_spec_ids, load_spec
from train.recipe import Recipe

log = logging.getLogger(__name__)
READERS = {
    "table": table.read_examples,
    "mediaeval": mediaeval.read_examples,
    "weibo": weibo.read_examples,
}


def parse_data_path(data: Path | None) -> tuple[Path | None, Path | None]:
    """`--data` as (a directory of corpora, None), or as (None, a table or spec file)."""
    if data is None or data.is_dir():
        return data, None
    if not data.exists():
        raise InputError(f"There is no table or directory at {data}.")
    return None, data.resolve()


@dataclass(frozen=True)
class Source:
    data: Path | None = None  # A directory of corpora. Those that it lacks are downloaded.
    table: TableOptions = TableOptions()
    translations: Path | None = None
    images: Path | None = None  # By default, a table's image paths are relative to its directory.

    @classmethod
    def from_recipe(cls, recipe: Recipe, data: Path | None) -> "Source":
        """Translations that the recipe names by a relative path are looked for in `data` too."""
        translations = Path(recipe.translations) if recipe.translations else None
        if translations and data and not translations.exists():
            translations = data / translations
        images = Path(recipe.images) if recipe.images else None
        return cls(data, recipe.table, translations, images)

    def read_corpora(self, names: Sequence[str], with_images: bool = True) -> list[Corpus]:
        """Each name is a spec's id, a spec's file, or a table."""
        public = [load_spec(name) for name in names if name in list_spec_ids()]
        if self.data and public and not any(map(self._locate, public)):
            raise InputError(
                f"{self.data} does not hold the {public[0].name} corpus (no "
                f"{public[0].files[0].path}). Name the directory that holds the recipe's corpora, "
                "or omit --data to download them."
            )
        corpora = [self.read_corpus(name, with_images) for name in names]
        for name, count in Counter(corpus.name for corpus in corpora).items():
            if count > 1:
                raise InputError(f"Two corpora are called {name}. Leave one out, or rename it.")
        return corpora

    def read_corpus(self, name: str, with_images: bool = True) -> Corpus:
        translations = None
        if self.translations:
            translations = user_table.read_translations(self.translations)
        path = Path(name)
        if path.suffix not in ("", ".toml") or (path.is_absolute() and not path.suffix):
            # The suffix keeps `snopes.csv` apart from what a recipe says of `snopes`.
            spec = Spec(
                id=path.name, name=path.stem, family=path.name, files=(File(path=path.name),)
            )
            images = (self.images or path.parent) if with_images else None
            return assemble_corpus(
                spec, user_table.read_examples(path, self.table, images), translations
            )
        spec = load_spec(name)
        corpus = assemble_corpus(spec, self.read_records(name, with_images), translations)
        if spec.development or any(file.split == "test" for file in spec.files):
            return corpus
        return assign_test_split(corpus)

    def read_records(self, name: str, with_images: bool = True) -> list[Example]:
        """Every row of a spec's files, with duplicates and with those that have a fault."""
        spec = load_spec(name)
        spec = spec.model_copy(update={"photos": spec.photos and with_images})
        are_events_directories = spec.reader == "mediaeval"
        directory = self.get_directory(name, with_images or are_events_directories)
        records: list[Example] = []
        for file in spec.files:
            path = directory / file.path
            try:
                if not is_intact(file, path):
                    log.warning("Warning: %s differs from the reference copy.", path)
                records += READERS[spec.reader](spec, file, path)
            except (OSError, UnicodeError, csv.Error, CalamineError) as error:
                raise InputError(f"The {spec.id} corpus: {path} cannot be read: {error}") from error
        _compare_counts(spec, records)
        return [_remove_artifacts(post, spec) for post in records]

    def list_present_corpora(self) -> list[str]:
        """The ids of the corpora in the directory."""
        specs = map(load_spec, list_spec_ids())
        return [spec.id for spec in specs if not spec.on_request and self._locate(spec)]

    def get_directory(self, name: str, with_images: bool = True) -> Path:
        """The directory of a spec's files, which are downloaded if necessary."""
        spec = load_spec(name)
        if directory := self._locate(spec):
            return directory
        spec_directory = get_spec_path(name).parent
        if (spec_directory / spec.files[0].path).is_file():
            return spec_directory
        if spec.repository is None:
            advice = f"{self.data} lacks" if self.data else "--data names no directory with"
            raise InputError(f"{spec.id} cannot be downloaded, and {advice} {spec.files[0].path}.")
        if self.data:
            log.info("%s is not in %s, so it comes from its repository.", spec.id, self.data)
        return download_corpus(spec, spec.repository, with_images)

    def _locate(self, spec: Spec) -> Path | None:
        """A repository may be the directory itself, or lie one or two levels down in it."""
        if self.data is None:
            return None
        candidates = [self.data, *(self.data / directory for directory in spec.folders)]
        if spec.repository:
            name = spec.repository.name.partition("/")[2]
            clones = [self.data, self.data / name, *sorted(self.data.glob(f"*/{name}"))]
            candidates += [clone / spec.repository.folder for clone in clones]
        return next(
            (candidate for candidate in candidates if (candidate / spec.files[0].path).is_file()),
            None,
        )


def _remove_artifacts(post: Example, spec: Spec) -> Example:
    text = post.text
    for pattern, replacement in spec.replace:
        text = pattern.sub(replacement, text)
    return post if text == post.text else replace(post, text=text.strip())


def _compare_counts(spec: Spec, records: Sequence[Example]) -> None:
    """Hashes cover the post files, and these counts show whether the images are all there."""
    usable = Counter((post.split, post.label) for post in records if not post.fault)
    message = "Warning: %s %s has %d usable %s posts where the reference copy has %d."
    for split, labels in spec.expected.items():
        for label, expected in labels.items():
            if usable[split, label] != expected:
                log.warning(message, spec.name, split, usable[split, label], label, expected)

"""Synchronizes a repository on the Hugging Face Hub, and translates the Hub's errors."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, Literal

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, RepoFile
from huggingface_hub.errors import HfHubHTTPError

from gramufen.errors import InputError

log = logging.getLogger(__name__)
CAUSES = {
    401: "The Hub does not know who you are. Run `hf auth login`.",
    402: (
        "Your Hugging Face plan does not cover this. A free account can host Spaces only on "
        "ZeroGPU (--hardware zero-a10g, the default): up to two, once its email is verified and "
        "it is 30 days old. Other hardware, an organisation's Space or more private storage needs "
        "a paid plan."
    ),
    403: "Your token may not write there. Check the owner's name and the token's write access.",
}


@dataclass(frozen=True)
class Upload:
    """What a repository should hold."""

    repo: str
    kind: Literal["model", "space"]
    files: Mapping[str, Path]
    replaces: Sequence[str]  # Patterns of an earlier upload's files. Others are the owner's.
    confidential: str  # The file that can hold the owner's private data.

    def describe(self, public: bool, dry_run: bool) -> None:
        if dry_run:
            log.info(
                "Would upload to the %s %s %s:", _describe_visibility(public), self.kind, self.repo
            )
        else:
            log.info("Uploading to the %s %s:", self.kind, self.repo)
        for name, path in self.files.items():
            log.info("  %10s  %s", f"{path.stat().st_size:,}", name)

    def send(self, api: HfApi, public: bool, **settings: Any) -> str:
        """Returns the repository's full id. `settings` apply only if it is new."""
        url = api.create_repo(
            self.repo, repo_type=self.kind, private=not public, exist_ok=True, **settings
        )
        repo = url.repo_id
        if self._is_public(api, repo) and not public:
            raise InputError(f"{repo} already exists and is public. Add --public to upload there.")
        revision = self._commit(api, repo)
        log.info("Uploaded revision %s to %s", revision, url)
        if public and not self._is_public(api, repo):
            self._make_public(api, repo)
        log.info(
            "The %s %s is %s.", self.kind, repo, _describe_visibility(self._is_public(api, repo))
        )
        return repo

    def _commit(self, api: HfApi, repo: str) -> str:
        additions = [CommitOperationAdd(name, path) for name, path in self.files.items()]
        deletions = []
        for name in api.list_repo_files(repo, repo_type=self.kind):
            is_managed = any(fnmatchcase(name, pattern) for pattern in self.replaces)
            if is_managed and name not in self.files:
                log.info("  %10s  %s", "deleting", name)
                deletions.append(CommitOperationDelete(name))
        commit = api.create_commit(
            repo, [*additions, *deletions], repo_type=self.kind, commit_message="Upload GraMuFeN"
        )
        return commit.oid

    def _make_public(self, api: HfApi, repo: str) -> None:
        """Earlier revisions become public too, so they may hold no other confidential file."""
        latest = self._get_confidential_blob(api, repo, "main")
        for commit in api.list_repo_commits(repo, repo_type=self.kind):
            if self._get_confidential_blob(api, repo, commit.commit_id) not in (None, latest):
                raise InputError(
                    f"{repo} is updated but stays private: its revision {commit.commit_id} holds "
                    f"an earlier {self.confidential}, which anyone could then read. Upload under a "
                    "new name, or change its visibility in its settings on the Hub."
                )
        api.update_repo_settings(repo, private=False, repo_type=self.kind)

    def _get_confidential_blob(self, api: HfApi, repo: str, revision: str) -> str | None:
        for entry in api.list_repo_tree(repo, revision=revision, repo_type=self.kind):
            if isinstance(entry, RepoFile) and entry.path == self.confidential:
                return entry.blob_id
        return None

    def _is_public(self, api: HfApi, repo: str) -> bool:
        return not api.repo_info(repo, repo_type=self.kind).private


@contextmanager
def connect_to_hub() -> Iterator[HfApi]:
    """The Hub's client, whose failures become errors that name their cause."""
    try:
        yield HfApi()
    except InputError:
        raise
    except HfHubHTTPError as error:
        cause = CAUSES.get(error.response.status_code, "The Hub refused the upload.")
        raise InputError(f"{cause}\nIts answer: {error}") from error
    except Exception as error:  # The client's other failures share no narrower base class.
        raise InputError(f"The upload failed ({type(error).__name__}): {error}") from error


def _describe_visibility(public: bool) -> str:
    return "public" if public else "private"

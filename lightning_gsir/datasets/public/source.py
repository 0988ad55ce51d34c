"""Files of a Git repository at one commit, fetched without its history or its other files."""

import fnmatch
import math
import os
import re
import shutil
import subprocess
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from lightning_gsir.console import progress
from lightning_gsir.errors import UserError, some

GITHUB = "https://github.com"
MIRROR_VARIABLE = "LIGHTNING_GSIR_MIRROR"
ANSWER_SECONDS = 10  # Git itself would wait five minutes for a server that does not answer
_REQUESTS = 10  # files are asked for in about this many parts, so that the progress bar moves
_SETTINGS = (
    "protocol.version=2",  # lets a client ask for any commit or file by its hash
    "fetch.negotiationAlgorithm=noop",  # or the server takes it that who has a commit has its files
    "maintenance.auto=false",
    "core.fsync=none",  # the repository is thrown away
    "http.lowSpeedLimit=1",
    "http.lowSpeedTime=60",  # gives up after a minute without a byte
)
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class Source:
    """Each of `paths` is a file, a folder, or a pattern such as `data/*.csv`, and arrives under its last name.

    `renamed` gives other names to some of them.
    """

    repository: str  # OWNER/REPOSITORY, as on GitHub
    commit: str
    paths: Sequence[str]
    renamed: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[0-9a-f]{40}", self.commit):
            raise UserError(f"{self.repository}: '{self.commit}' is no full commit hash. Give all 40 digits.")
        if isinstance(self.paths, str):
            raise UserError(f"{self.repository}: the paths must be a list. Write ['{self.paths}'].")

    @property
    def link(self) -> str:
        return f"{GITHUB}/{self.repository}/tree/{self.commit}"


@dataclass(frozen=True)
class _File:
    path: str
    mode: str
    hash: str


def fetch(source: Source, folder: Path) -> None:
    """Write the source's files into `folder`, or raise a `UserError` if even one cannot be had."""
    if not shutil.which("git"):
        raise UserError("Downloads need Git 2.29 or later, and `git` is not on the PATH. Install it.")
    mirror = os.environ.get(MIRROR_VARIABLE, "").strip() or GITHUB
    if mirror.startswith("file://"):
        mirror = unquote(mirror.removeprefix("file://"))
    is_url = re.match(r"[\w.@+-]{2,}:", mirror)  # one letter is a Windows drive
    with TemporaryDirectory(dir=folder.parent) as scratch:
        repository = (_Remote if is_url else _Local)(source, mirror, Path(scratch))
        wanted = _select(source, repository.files())
        contents = progress(repository.read(list(wanted.values())), source.repository, len(wanted), delay=1)
        for content, name in zip(contents, wanted, strict=True):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def _select(source: Source, files: list[_File]) -> dict[PurePosixPath, _File]:
    """The files that the source asks for, by the names that they get."""
    below = defaultdict(list)
    for file in files:
        for path in (file.path, *map(str, PurePosixPath(file.path).parents)):
            below[path].append(file)
    wanted, absent = dict[PurePosixPath, _File](), []
    for pattern in (str(PurePosixPath(path)) for path in source.paths):
        matches = [pattern] if pattern in below else fnmatch.filter(below.keys() - {"."}, pattern)
        matches = sorted(match for match in matches if match.count("/") == pattern.count("/"))
        absent += [] if matches else [pattern]
        for match in matches:
            top = source.renamed.get(match, PurePosixPath(match).name)
            for file in below[match]:
                name = top / PurePosixPath(file.path).relative_to(match)
                if ".." in name.parts or wanted.setdefault(name, file) != file:
                    raise UserError(f"{source.repository}: {file.path} cannot be written as {name}. Rename it.")
    if absent:
        raise UserError(f"{source.repository} has no {some(absent)} at commit {source.commit}. Check the paths.")
    return wanted


class _Repository:
    """An empty repository of our own, so that none of another's settings or hooks apply."""

    def __init__(self, source: Source, scratch: Path) -> None:
        self.source = source
        self.command = ["git", f"--git-dir={scratch}", *(word for pair in _SETTINGS for word in ("-c", pair))]
        # GitHub answers for a deleted repository by asking for a password.
        self.environment = os.environ | {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
        self.git("init", "--bare", "--template=", "--object-format=sha1", failure="Downloads need Git 2.29 or later")

    def git(self, *arguments: str, failure: str, fix: str = "", lines: str = "", seconds: int | None = None) -> bytes:
        """What the command prints. If it fails, the message is `failure`, Git's own reason, and `fix`."""
        try:
            return subprocess.run(
                [*self.command, *arguments],
                input=lines.encode(),
                capture_output=True,
                env=self.environment,
                timeout=seconds,
                check=True,
            ).stdout
        except subprocess.TimeoutExpired:
            reason = f"no answer in {seconds} seconds"
        except subprocess.CalledProcessError as error:
            said = error.stderr.decode(errors="replace")
            reason = next(iter(re.findall(r"^(?:fatal|error): (.*)", said, re.MULTILINE)), said.strip())
        raise UserError(re.sub(r"(?<=://)[^/@\s]*@", "", f"{failure} ({reason}). {fix}".strip()))  # hides a password

    def files(self) -> list[_File]:
        failure = f"The copy of {self.source.repository} lacks commit {self.source.commit}"
        listing = self.git("ls-tree", "-rz", self.source.commit, failure=failure, fix="Fetch its whole history.")
        entries = (entry.split("\t", 1) for entry in os.fsdecode(listing).split("\0") if entry)
        return [_File(path, about.split()[0], about.split()[2]) for about, path in entries]

    def read(self, files: list[_File]) -> Iterator[bytes]:
        """One at a time, so that only the largest file need fit in memory."""
        pipe = subprocess.PIPE
        with subprocess.Popen(
            [*self.command, "cat-file", "--batch"], stdin=pipe, stdout=pipe, env=self.environment
        ) as git:
            assert git.stdin and git.stdout
            for file in files:
                git.stdin.write(f"{file.hash}\n".encode())
                git.stdin.flush()
                header = git.stdout.readline().split()  # hash, kind and size; or hash and `missing`
                content = git.stdout.read(int(header[2])) if len(header) == 3 else b""
                where = f"{self.source.repository}: {file.path}"
                if not file.mode.startswith("100") or content.startswith(_LFS_POINTER):
                    raise UserError(f"{where} is a link, a submodule or in Git LFS. Only plain files are fetched.")
                if len(header) < 3 or git.stdout.read(1) != b"\n":
                    raise UserError(f"{where} is missing or damaged in this copy. Use a whole clone as the mirror.")
                yield content


class _Local(_Repository):
    """Reads the objects of a clone in the mirror folder where they lie."""

    def __init__(self, source: Source, mirror: str, scratch: Path) -> None:
        clone = Path(mirror).expanduser().absolute() / source.repository
        stores = [clone / ".git/objects", clone / "objects", Path(f"{clone}.git/objects")]
        if not (store := next((path for path in stores if path.is_dir()), None)):
            raise UserError(
                f"{clone}: no Git repository. Clone {GITHUB}/{source.repository} there, or unset {MIRROR_VARIABLE}."
            )
        super().__init__(source, scratch)
        (scratch / "objects/info/alternates").write_bytes(os.fsencode(store.resolve()) + b"\n")


class _Remote(_Repository):
    """A partial clone: first the commit's list of files, then the wanted files by their hashes."""

    def __init__(self, source: Source, mirror: str, scratch: Path) -> None:
        super().__init__(source, scratch)
        self.url = f"{mirror.rstrip('/')}/{source.repository}"
        self.command += ["-c", f"remote.origin.url={self.url}"]
        fix = f"Check the network, or set {MIRROR_VARIABLE} to a folder or URL that holds {source.repository}."
        self.git("ls-remote", "origin", "HEAD", failure=f"Cannot reach {self.url}", fix=fix, seconds=ANSWER_SECONDS)
        self._fetch([source.commit], "--depth=1")

    def read(self, files: list[_File]) -> Iterator[bytes]:
        size = max(math.ceil(len(files) / _REQUESTS), 5)
        for part in (files[start : start + size] for start in range(0, len(files), size)):
            self._fetch([file.hash for file in part])
            yield from super().read(part)

    def _fetch(self, hashes: list[str], *options: str) -> None:
        self.git(
            *("fetch", "origin", "--stdin", "--filter=blob:none", "--no-tags", "--no-write-fetch-head", *options),
            lines="".join(f"{name}\n" for name in hashes),
            failure=f"The download of {self.url} at commit {self.source.commit} failed",
            fix="Try again.",
        )

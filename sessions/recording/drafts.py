"""Writing a file so that nobody finds half of it."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory


def write_whole(target: Path, pieces: Iterable[bytes], private: bool) -> None:
    """The new file takes the target's place once it is whole. Only its owner can read a private one."""
    with TemporaryDirectory(prefix=".saving-", dir=target.parent) as folder:
        draft = Path(folder, "draft")
        draft.touch(0o600 if private else 0o666)
        with draft.open("wb") as file:
            file.writelines(pieces)
        draft.replace(target)

"""Finding a request or a payment that backs two receipts, in flat memory."""

import sqlite3

_BATCH_SIZE = 5000
_FIRST_REUSE = """
    SELECT later.position, reused.first
    FROM bases AS later
    JOIN (SELECT digest, min(position) AS first FROM bases GROUP BY digest HAVING count(*) > 1)
        AS reused ON later.digest = reused.digest AND later.position > reused.first
    ORDER BY later.position LIMIT 1
"""


class SeenEvidence:
    def __init__(self) -> None:
        # An unnamed database spills to a temporary file, and so does its sort.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE bases (digest BLOB, position INTEGER)")
        self._unsaved: list[tuple[bytes, int]] = []

    def add(self, digest: bytes, position: int) -> None:
        self._unsaved.append((digest, position))
        if len(self._unsaved) >= _BATCH_SIZE:
            self._save()

    def first_reuse(self) -> tuple[int, int] | None:
        """Return the first entry whose evidence came before, and where it came first."""
        self._save()
        reuse: tuple[int, int] | None = self._database.execute(_FIRST_REUSE).fetchone()
        return reuse

    def close(self) -> None:
        self._database.close()

    def _save(self) -> None:
        self._database.executemany("INSERT INTO bases VALUES (?, ?)", self._unsaved)
        self._unsaved.clear()

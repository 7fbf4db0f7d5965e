"""A large store, made quickly."""

import uuid
from contextlib import closing

from daemon.store.database import Store
from tests.stations import Station


def fill(station: Station, results: int) -> None:
    """Copies of the last real result, each with its own seq, id, serial, name and hash."""
    with closing(Store(station.state, publishing=False)) as store, store.writing() as tx:
        tx.db.create_function("uuid", 0, lambda: str(uuid.uuid4()))
        tx.db.execute("PRAGMA cache_size = -500000")
        (last,) = tx.db.execute("SELECT max(seq) FROM results").fetchone()
        values = {"last": last, "end": results}
        for statement in (
            """WITH RECURSIVE numbers (n) AS
                   (SELECT :last + 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < :end)
               INSERT INTO results
               SELECT n, uuid(), recorded_at + n * 1e-6, recipe, verdict, 'F' || n, lot, site,
                   NULL, json_set(body, '$.seq', n) FROM numbers, results WHERE seq = :last""",
            """INSERT INTO sources (seq, name, size, modified, sha256, duplicate)
               SELECT seq, CAST('CU_gone_' || seq AS BLOB), 1, 1, hex(randomblob(32)), 0
               FROM results WHERE seq > :last""",
            "INSERT INTO stream_results SELECT results.seq, stream, fingerprint FROM results, stream_results"
            " WHERE results.seq > :last AND stream_results.seq = :last",
            "INSERT INTO ledger SELECT name, 1, 1, 1, sha256, 0 FROM sources WHERE seq > :last",
        ):
            tx.db.execute(statement, values)

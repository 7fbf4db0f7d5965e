-- Messages that the broker has not yet acknowledged.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    topic TEXT NOT NULL,
    payload TEXT NOT NULL,
    retain INTEGER NOT NULL,
    queued_at REAL NOT NULL,
    refusal TEXT, -- why the broker would not take it; such a message waits aside and is offered again
    refused INTEGER GENERATED ALWAYS AS (refusal IS NOT NULL)
) STRICT;
CREATE INDEX outbox_queues ON outbox (refused, id);
CREATE INDEX outbox_retained ON outbox (topic, id) WHERE retain;

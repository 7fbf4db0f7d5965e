CREATE TABLE alarms (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,
    body TEXT NOT NULL -- the alarm's message, as JSON
) STRICT;
CREATE INDEX alarms_standing ON alarms (id) WHERE state != 'normal';

-- The audit trail: a row for each change of state.
CREATE TABLE alarm_log (
    entry INTEGER PRIMARY KEY,
    at REAL NOT NULL,
    alarm TEXT NOT NULL REFERENCES alarms,
    event TEXT NOT NULL,
    state TEXT NOT NULL,
    person TEXT,
    detail TEXT NOT NULL
) STRICT;
CREATE INDEX alarm_log_by_alarm ON alarm_log (alarm);

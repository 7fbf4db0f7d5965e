"""The SQLite file that holds results, charts, alarms and unsent messages."""

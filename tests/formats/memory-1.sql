BEGIN TRANSACTION;
CREATE TABLE memory (
    shelf TEXT, key TEXT, text TEXT NOT NULL, expires REAL NOT NULL, PRIMARY KEY (shelf, key)
);
INSERT INTO "memory" VALUES('dc8b1ef3eb29573cfb4d6272b1b93a60','8d757b553dea015b3c88088942347294','{"version": 1, "kind": "fact", "name": "we use tabs", "value": "We use tabs", "time": 1798226457.6252863}',100000000000.0);
INSERT INTO "memory" VALUES('dc8b1ef3eb29573cfb4d6272b1b93a60','10c01c5aef6cb4246a406fa1e7553f02','{"version": 1, "kind": "profile", "name": "name", "value": "Ana", "time": 1798226457.6646473}',100000000000.0);
INSERT INTO "memory" VALUES('8039ee85852ac6ee703092e5920066d1','6d4fb12538e9277b681755c4c16a66c0','{"version": 1, "kind": "session", "name": "monday", "value": {"summary": "Ana keeps bees.", "messages": [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": "Hi"}]}, "time": 1798226457.6845994}',100000000000.0);
CREATE INDEX memory_by_expiry ON memory (expires);
COMMIT;
PRAGMA user_version = 1;

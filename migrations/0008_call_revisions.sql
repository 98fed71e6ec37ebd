-- A call changes its run's cost, and so outdates the cached summaries and traces. With these triggers,
-- storing or settling a call is one statement, and needs no transaction.
CREATE TRIGGER call_opened AFTER INSERT ON lost_calls
BEGIN UPDATE gradings SET revision = revision + 1 WHERE run = new.run AND standing = 'current'; END;

CREATE TRIGGER call_settled AFTER UPDATE ON lost_calls
BEGIN UPDATE gradings SET revision = revision + 1 WHERE run = new.run AND standing = 'current'; END;

-- Where a winner held when verification tried to break it; see evidence_json.h. NULL if it had no such checks.
ALTER TABLE decisions ADD COLUMN evidence TEXT;
CREATE INDEX decisions_by_time ON decisions (at);

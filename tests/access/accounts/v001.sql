-- Dumped from a server of format 001, after the writes that test_migration.py describes.
-- The tokens' hashes were then set to those of dssh_ada, dssh_bob and dssh_revoked.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('001');
CREATE TABLE contents (
	hash TEXT NOT NULL, 
	data BLOB NOT NULL, 
	PRIMARY KEY (hash)
);
INSERT INTO "contents" VALUES('b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41',X'66697273740A');
INSERT INTO "contents" VALUES('25bc6f78b121a07272cc30e64fcac1bafac8b7fe6c72fdf8526caf15a4c6b7b9',X'707269766174650A');
INSERT INTO "contents" VALUES('480c2336b410f1ad5f8bf1b28944490255804b65350c527787e74ebdd511e3a4',X'7365636F6E640A');
INSERT INTO "contents" VALUES('792247e8353d9c68295d94c82d49602de37871c389658fb8897e4ce2fea19b99',X'6E65772072756C650A');
INSERT INTO "contents" VALUES('c048c341b67c45aab35e721f3597dbab91e682f42c7802c3cbefa2a448b3651a',X'6F6C642072756C650A');
CREATE TABLE jobs (
	id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	node TEXT NOT NULL, 
	owner_id TEXT NOT NULL, 
	identity TEXT NOT NULL, 
	target TEXT NOT NULL, 
	command TEXT NOT NULL, 
	started DOUBLE NOT NULL, 
	ended DOUBLE, 
	detail TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE journal (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	time DOUBLE NOT NULL, 
	version INTEGER NOT NULL, 
	size BIGINT NOT NULL, 
	store TEXT NOT NULL, 
	path TEXT NOT NULL, 
	action TEXT NOT NULL, 
	base TEXT NOT NULL, 
	identity TEXT NOT NULL, 
	agent TEXT NOT NULL, 
	note TEXT NOT NULL, 
	batch TEXT NOT NULL, 
	hash TEXT
);
INSERT INTO "journal" VALUES(1,1.79820116789240956305e+09,1,6,'docs','plan.md','write','absent','ada','tok_1bb144b11f6f','','0d8f6635a6e3fb43711b6d85','b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41');
INSERT INTO "journal" VALUES(2,1.79820116799395680429e+09,1,8,'stored','home/ada/note.md','write','absent','ada','tok_1bb144b11f6f','','3a6dbbc02e77fc9256d614b6','25bc6f78b121a07272cc30e64fcac1bafac8b7fe6c72fdf8526caf15a4c6b7b9');
INSERT INTO "journal" VALUES(3,1.79820116817793726913e+09,2,7,'docs','plan.md','write','b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41','bob','tok_67ec8602bb4c','','050455a74cd2e78ed65420b5','480c2336b410f1ad5f8bf1b28944490255804b65350c527787e74ebdd511e3a4');
CREATE TABLE requests (
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	store TEXT NOT NULL, 
	path TEXT NOT NULL, 
	target TEXT NOT NULL, 
	action TEXT NOT NULL, 
	proposer_id TEXT NOT NULL, 
	base TEXT NOT NULL, 
	proposer JSON NOT NULL, 
	requires JSON NOT NULL, 
	manifest JSON NOT NULL, 
	created DOUBLE NOT NULL, 
	updated DOUBLE NOT NULL, 
	proposed TEXT, 
	decided_by TEXT, 
	error TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "requests" VALUES('req_f5fa9f015325','PENDING','docs','policy.md','/docs/policy.md','write','identity:bob','c048c341b67c45aab35e721f3597dbab91e682f42c7802c3cbefa2a448b3651a','{"principal": {"id": "identity:bob", "name": "bob", "credential": "token:tok_67ec8602bb4c", "agent": "tok_67ec8602bb4c"}, "door": "api", "user": "", "address": "127.0.0.1"}','["approve@oncall"]','{}',1.79820116831176042559e+09,1.79820116831176042559e+09,'792247e8353d9c68295d94c82d49602de37871c389658fb8897e4ce2fea19b99',NULL,NULL);
CREATE TABLE seen (
	agent TEXT NOT NULL, 
	store TEXT NOT NULL, 
	path TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	PRIMARY KEY (agent, store, path)
);
INSERT INTO "seen" VALUES('identity:ada/tok_1bb144b11f6f','docs','plan.md','b640e840b19d378660b32fb51ae18d67dccb4a8596a29e7bd72c1b2ae5928f41');
INSERT INTO "seen" VALUES('identity:ada/tok_1bb144b11f6f','stored','home/ada/note.md','25bc6f78b121a07272cc30e64fcac1bafac8b7fe6c72fdf8526caf15a4c6b7b9');
INSERT INTO "seen" VALUES('identity:bob/tok_67ec8602bb4c','docs','plan.md','480c2336b410f1ad5f8bf1b28944490255804b65350c527787e74ebdd511e3a4');
CREATE TABLE tokens (
	id TEXT NOT NULL, 
	hash TEXT NOT NULL, 
	principal_id TEXT NOT NULL, 
	principal_name TEXT NOT NULL, 
	label TEXT NOT NULL, 
	created DOUBLE NOT NULL, 
	expires DOUBLE, 
	last_used DOUBLE, 
	revoked DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE (hash)
);
INSERT INTO "tokens" VALUES('tok_1bb144b11f6f','55b730ba811b726b1370c3012736a978bb5bf2410e755fc2880747be75bd876a','identity:ada','ada','',1.79820115737051463124e+09,NULL,1.79820116238400292394e+09,NULL);
INSERT INTO "tokens" VALUES('tok_67ec8602bb4c','b17501383b5db45ff70d92cce37dbca538e8194d7089cfe94a49744c0f8719ad','identity:bob','bob','',1.79820115738766837113e+09,NULL,1.79820116803413867947e+09,NULL);
INSERT INTO "tokens" VALUES('tok_57fcb4046ad7','71b84c46301e9bf785d1a5c0b8acf61009746aa741dfe438af71f735d07cc480','identity:bob','bob','',1.79820117083817219731e+09,NULL,NULL,1.79820117085684037208e+09);
CREATE UNIQUE INDEX journal_file ON journal (store, path, version);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('journal',3);
COMMIT;
